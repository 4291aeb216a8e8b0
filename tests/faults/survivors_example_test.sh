#!/bin/sh
set -e
output=$(examples/survivors)
echo "$output"
# The death may fail step 1 too, for a rank that is slow to finish it.
for part in 'step 0: the sum is 10' 'rank 2: died' 'going on as {0,1,3}' 'step 3: the sum is 7'; do
  echo "$output" | grep -qF "$part"
done
