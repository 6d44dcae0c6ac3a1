total=$(sh total.sh cart.csv)
if [ "$total" != 2700 ]; then
  echo "FAIL: the cart's total is $total, and should be 2700"
  exit 1
fi
echo "PASS: the cart's total is $total"
