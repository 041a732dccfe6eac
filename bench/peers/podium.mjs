// Prints as live.mjs does.

import { D2, MultiSet, groupedTopKWithFractionalIndex, output } from "@tanstack/db-ivm";

const SCORES = 200000, GAMES = 4000, CHANGES = 20000;

const score = (id, round) => ({ id, game: id % GAMES, points: (id * 7919 + round * 104729) % 1000003 });

const graph = new D2();
const scores = graph.newInput();
let told = 0, checksum = 0;

scores.pipe(
  groupedTopKWithFractionalIndex((a, b) => b.points - a.points, { limit: 3, groupKeyFn: (_, row) => row.game }),
  output((changes) => {
    for (const [[, [row]], delta] of changes.getInner()) {
      told += delta;
      checksum += delta * row.points;
    }
  }),
);
graph.finalize();

const started = performance.now();
scores.sendData(new MultiSet(Array.from({ length: SCORES }, (_, i) => [[i + 1, score(i + 1, 0)], 1])));
graph.run();

const loaded = performance.now();
for (let i = 1; i <= CHANGES; i++) {
  scores.sendData(new MultiSet([[[i * 7, score(i * 7, 0)], -1], [[i * 7, score(i * 7, 1)], 1]]));
  graph.run();
}

console.log((loaded - started) / 1000, (performance.now() - loaded) / 1000 / CHANGES, told, checksum);
