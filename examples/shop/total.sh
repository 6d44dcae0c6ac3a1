# Prints the total, in cents, of a cart with the columns item, price and quantity.
awk -F, 'NR > 1 { total += $2 } END { print total }' "$1"
