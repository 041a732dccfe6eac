import { Readable } from "node:stream";

function* ids() {
  for (let id = 1; id <= 500000; id++) yield id;
}

async function lookUp(id) {
  if (id % 4 === 0) {
    await null;
    await null;
  }
  return { id, score: id % 10 };
}

let total = 0;
for await (const user of Readable.from(ids()).map(lookUp, { concurrency: 32 })) total += user.score;
console.log(total);
