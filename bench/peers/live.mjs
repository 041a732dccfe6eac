// Prints the seconds of the load, those of one change, and then the answer.

import { D2, MultiSet, groupBy, groupByOperators, join, map, output } from "@tanstack/db-ivm";

const ORDERS = 1000000, CUSTOMERS = 50000, REGIONS = 1000, CHANGES = 20000;

const order = (id) => ({ id, customer: (id * 7919) % CUSTOMERS, amount: id % 100 });

const graph = new D2();
const orders = graph.newInput(), customers = graph.newInput();
const byCustomer = () => map((row) => [row.customer, row]);
let told = 0, checksum = 0;

orders.pipe(
  byCustomer(),
  join(customers.pipe(byCustomer()), "inner"),
  map(([, [left, right]]) => ({ ...left, ...right })),
  groupBy((row) => ({ region: row.region }), {
    total: groupByOperators.sum((row) => row.amount),
    orders: groupByOperators.count(),
  }),
  output((changes) => {
    for (const [[, row], delta] of changes.getInner()) {
      told += delta;
      checksum += delta * (row.region + 1) * (row.total + row.orders);
    }
  }),
);
graph.finalize();

const rows = (length, make) => new MultiSet(Array.from({ length }, (_, i) => [make(i), 1]));

const started = performance.now();
customers.sendData(rows(CUSTOMERS, (id) => ({ customer: id, region: id % REGIONS })));
orders.sendData(rows(ORDERS, (i) => order(i + 1)));
graph.run();

const loaded = performance.now();
for (let i = 1; i <= CHANGES; i++) {
  orders.sendData(new MultiSet([[order(i * 37), -1], [order(ORDERS + i), 1]]));
  graph.run();
}

console.log((loaded - started) / 1000, (performance.now() - loaded) / 1000 / CHANGES, told, checksum);
