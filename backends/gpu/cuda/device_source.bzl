"""Embeds device source in the binary."""

def device_source(*files):
    """Makes `FILE.inc`, a C++ string literal, of each file. Returns them, for a library's `srcs`."""
    for file in files:
        native.genrule(
            name = "quote_" + file,
            srcs = [file],
            outs = [file + ".inc"],
            cmd = """(echo 'R"source('; cat $<; echo ')source"') > $@""",
        )
    return [file + ".inc" for file in files]
