const assert = require("node:assert");
const test = require("node:test");
const { subtotal, discounted, withTax } = require("./cart");

test("subtotal counts quantities", () => {
  assert.strictEqual(subtotal([{ cents: 250, quantity: 3 }]), 750);
});

test("a discount is a percentage", () => {
  assert.strictEqual(discounted(2000, 10), 1800);
});

test("tax is rounded to whole cents", () => {
  assert.ok(withTax(999, 50) === 1498, "Tax must be rounded to whole cents");
});
