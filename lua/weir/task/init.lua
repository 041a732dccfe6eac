-- Tasks, and what they wait for.
require "weir.task.deadlock"
require "weir.task.tasks"
require "weir.task.host"
require "weir.task.retry"
require "weir.task.pool"
require "weir.task.limiter"
require "weir.task.channel"
