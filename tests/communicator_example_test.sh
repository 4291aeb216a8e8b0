#!/bin/bash
set -euo pipefail
diff <(echo "1 + 2 + 3 + 4 = 10") <(examples/communicator)
