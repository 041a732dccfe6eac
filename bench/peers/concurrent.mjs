import { Readable } from "node:stream";

function* numbers() {
  for (let n = 1; n <= 500000; n++) yield n;
}

async function double(n) {
  await null;
  return 2 * n;
}

console.log(await Readable.from(numbers()).map(double, { concurrency: 8 }).reduce((sum, n) => sum + n, 0));
