// Prints as live.mjs does.

import { D2, MultiSet, filter, groupBy, groupByOperators, join, map, output } from "@tanstack/db-ivm";

const POSTS = 300000, AUTHORS = 20000, CHANGES = 20000;
const TOPICS = ["lua", "c", "sql", "web", "news", "art", "food"];

const post = (id) => ({ id, author: `user${(id * 7919) % AUTHORS}`, topic: TOPICS[id % 7], likes: (id * 31) % 500 });

const graph = new D2();
const posts = graph.newInput(), authors = graph.newInput();
const byAuthor = () => map((row) => [row.author, row]);
let told = 0, checksum = 0;

posts.pipe(
  filter((row) => row.likes >= 50),
  byAuthor(),
  join(authors.pipe(byAuthor()), "inner"),
  map(([, [left, right]]) => ({ ...left, ...right })),
  groupBy((row) => ({ city: row.city, topic: row.topic }), {
    best: groupByOperators.max((row) => row.likes),
    posts: groupByOperators.count(),
  }),
  output((changes) => {
    for (const [[, row], delta] of changes.getInner()) {
      told += delta;
      checksum += delta * row.city.length * (row.best + row.posts);
    }
  }),
);
graph.finalize();

const rows = (length, make) => new MultiSet(Array.from({ length }, (_, i) => [make(i), 1]));

const started = performance.now();
authors.sendData(rows(AUTHORS, (n) => ({ author: `user${n}`, city: `city${n % 200}` })));
posts.sendData(rows(POSTS, (i) => post(i + 1)));
graph.run();

const loaded = performance.now();
for (let i = 1; i <= CHANGES; i++) {
  posts.sendData(new MultiSet([[post(i * 13), -1], [post(POSTS + i), 1]]));
  graph.run();
}

console.log((loaded - started) / 1000, (performance.now() - loaded) / 1000 / CHANGES, told, checksum);
