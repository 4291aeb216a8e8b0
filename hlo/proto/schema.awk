# Turns hlo.proto into a header with a constant for each field, and a list of the members of each
# message and enumeration.

BEGIN {
  print "#pragma once"
  print "#include \"xla_like/hlo/proto/field.h\""
  print "namespace xla_like::hlo_proto::pb {"
}

{ sub(/\/\/.*/, "") }

$1 == "message" || $1 == "enum" {
  kinds[++depth] = $1
  names[depth] = $2
  constants[depth] = members[depth] = ""
}

depth > 0 && $(NF > 1 ? NF - 1 : 1) == "=" {
  name = $(NF - 2)
  type = kinds[depth] == "enum" ? "" : $(NF - 3)
  field = "{" ($NF + 0) ", \"" name "\", \"" type "\", " ($1 == "repeated" && NF == 5 ? "true" : "false") "}"
  members[depth] = members[depth] "  " field ",\n"
  if (type != "") constants[depth] = constants[depth] "inline constexpr Field " name " = " field ";\n"
}

$1 == "}" {
  name = names[depth]
  print "namespace " name " {\n" constants[depth]
  print "inline constexpr Field kMembers[] = {\n" members[depth] "};\n}"
  types = types "  {\"" name "\", " name "::kMembers},\n"
  --depth
}

END { print "inline constexpr SchemaType kTypes[] = {\n" types "};\n}" }
