// A worker that ticks. A hidden tab's own timers may run only once a minute, but a worker's keep their pace.

setInterval(() => postMessage("tick"), 2000);
