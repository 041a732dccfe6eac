import PQueue from "p-queue";

const queue = new PQueue({ concurrency: 100 });
let done = 0;

async function work() {
  await null;
  done++;
}

for (let i = 0; i < 500000; i++) {
  if (queue.size >= 100) await queue.onSizeLessThan(100);
  queue.add(work);
}
await queue.onIdle();

console.log(done);
