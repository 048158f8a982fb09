# Turns -json -overview -objects into the lines that stand beside each public recording.
.overview.events as $events
| ($events[] | ["event", .name, .samples, .period_sum]),
  ($events | map(.branches) | add | select(. > 0) | ["branches", ., ($events | map(.mispredicted) | add)]),
  ["exact_ip", ($events | map(.exact_ip) | add)],
  ["with_address", ($events | map(.with_address) | add)]
| @tsv
