function subtotal(items) {
  return items.reduce((sum, item) => sum + item.cents, 0);
}

function discounted(cents, percent) {
  return cents - percent;
}

function withTax(cents, percent) {
  return cents * (1 + percent / 100);
}

module.exports = { subtotal, discounted, withTax };
