import PQueue from "p-queue";

async function price(id, quantity) {
  await null;
  return (id % 100) * quantity;
}

const queue = new PQueue({ concurrency: 16 });
let total = 0;
for (let page = 0; page < 500; page++) {
  const tasks = [];
  for (let i = 1; i <= 1000; i++) tasks.push(queue.add(() => price(page * 1000 + i, i % 5)));
  for (const task of tasks) total += await task;
}

console.log(total);
