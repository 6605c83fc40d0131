// Turns a chart's columns into the shapes that page.js draws: rectangles on workers, and curves. This file touches no
// element of the page. Times are in microseconds, and CPUs and GPUs are in thousandths.
/* exported layOut, curveOver, laneChartOf */
'use strict';

/** Restores a column of times, which the page stores as the step from each time to the next. */
function runningSum(steps) {
  let sum = 0;
  return Float64Array.from(steps, (step) => (sum += step));
}

/** Returns the indices of `keys` in the order of their values. Equal values keep their order. */
function sortedPlaces(keys) {
  return Uint32Array.from(keys, (_, place) => place).sort((a, b) => keys[a] - keys[b] || a - b);
}

/** Treats the CPUs of one worker as a line with no upper end, from which each running task takes stretches. */
class Band {
  constructor() {
    this.free = [[0, Infinity]];
    this.used = 0;
    this.peak = 0;
  }

  /** Takes a single stretch if one fits below `capacity`, and otherwise the lowest free pieces. Returns what it took. */
  take(amount, capacity) {
    const taken = [];
    let place = this.free.findIndex(([low, high]) => low + amount <= Math.min(high, capacity));
    place = Math.max(place, 0);
    for (let wanted = amount; wanted > 0;) {
      const gap = this.free[place];
      const size = Math.min(wanted, gap[1] - gap[0]);
      taken.push([gap[0], gap[0] + size]);
      gap[0] += size;
      wanted -= size;
      if (gap[0] === gap[1]) this.free.splice(place, 1);
    }
    this.used += amount;
    this.peak = Math.max(this.peak, this.used);
    return taken;
  }

  /** Frees the stretches, and joins each to the free stretches that it touches. */
  giveBack(stretches) {
    for (const [low, high] of stretches) {
      const place = this.free.findIndex((gap) => gap[0] >= high);
      if (this.free[place][0] === high) this.free[place][0] = low;
      else this.free.splice(place, 0, [low, high]);
      if (place > 0 && this.free[place - 1][1] === low) {
        this.free[place - 1][1] = this.free[place][1];
        this.free.splice(place, 1);
      }
      this.used -= high - low;
    }
  }
}

/** Records a step function, in which `value[i]` holds from `time[i]` on. */
class Curve {
  constructor() {
    this.time = [];
    this.value = [];
    this.now = 0;
  }

  add(time, change) {
    this.now += change;
    if (this.time[this.time.length - 1] !== time) this.time.push(time);
    this.value[this.time.length - 1] = this.now;
  }
}

/** Cuts the time from `from` to `to` into `count` equal parts, and returns the curve's mean in each. */
function curveOver(curve, from, to, count) {
  const means = new Float64Array(count);
  const scale = count / (to - from);
  curve.time.forEach((time, step) => {
    const next = step + 1 < curve.time.length ? curve.time[step + 1] : Infinity;
    const left = Math.max((time - from) * scale, 0);
    const right = Math.min((next - from) * scale, count);
    for (let part = Math.floor(left); part < right && left < right; part++) {
      means[part] += curve.value[step] * (Math.min(right, part + 1) - Math.max(left, part));
    }
  });
  return means;
}

/** Gives each bar its pieces of its worker's band, and builds the curves of CPUs, GPUs and waiting tasks. */
function layOut(chart) {
  const start = runningSum(chart.start);
  const end = start.map((time, bar) => time + chart.length[bar]);
  const bands = chart.workerNames.map(() => new Band());
  const pieces = {bar: [], low: [], high: []};
  const cpus = new Curve();
  const gpus = new Curve();
  const queue = new Curve();
  const held = new Map();
  const gpusUsed = bands.map(() => 0);
  const gpusPeak = bands.map(() => 0);
  const account = (bar, time, sign) => {
    cpus.add(time, sign * chart.cpus[bar]);
    gpus.add(time, sign * chart.gpus[bar]);
    const worker = chart.worker[bar];
    gpusUsed[worker] += sign * chart.gpus[bar];
    gpusPeak[worker] = Math.max(gpusPeak[worker], gpusUsed[worker]);
  };

  const byEnd = sortedPlaces(end).filter((bar) => end[bar] > start[bar]);
  let ended = 0;
  const endUpTo = (time) => {
    for (; ended < byEnd.length && end[byEnd[ended]] <= time; ended++) {
      const bar = byEnd[ended];
      bands[chart.worker[bar]].giveBack(held.get(bar));
      held.delete(bar);
      account(bar, end[bar], -1);
    }
  };
  for (const bar of sortedPlaces(start)) {
    endUpTo(start[bar]);
    const worker = chart.worker[bar];
    const stretches = bands[worker].take(Math.max(chart.cpus[bar], 1), chart.workerCpus[worker] || Infinity);
    for (const [low, high] of stretches) {
      pieces.bar.push(bar);
      pieces.low.push(low);
      pieces.high.push(high);
    }
    if (end[bar] > start[bar]) {
      held.set(bar, stretches);
      account(bar, start[bar], 1);
    } else {
      bands[worker].giveBack(stretches);
    }
  }
  endUpTo(Infinity);
  runningSum(chart.queueTime).forEach((time, step) => queue.add(time, chart.queueChange[step]));

  // The size of a worker that has left is not known, so it is taken to be the most that the worker ever used.
  const capacity = bands.map((band, worker) => chart.workerCpus[worker] || band.peak);
  const gpuCapacity = gpusPeak.map((peak, worker) => Math.max(chart.workerGpus[worker], peak));
  const height = capacity.slice();
  pieces.bar.forEach((bar, piece) => {
    height[chart.worker[bar]] = Math.max(height[chart.worker[bar]], pieces.high[piece]);
  });
  return {start, end, pieces, capacity, gpuCapacity, height, cpus, gpus, queue};
}

/**
 * Returns a chart that `layOut` takes, in which each GPU stands in the place of a worker, and a task's share of that GPU in
 * the place of its CPUs. `source` has the bar of the first chart for each of its own.
 */
function laneChartOf(chart, layout) {
  const lanes = new Map();
  const workerNames = [];
  const laneOf = (worker, gpu) => {
    const key = `${worker} ${gpu}`;
    if (!lanes.has(key)) lanes.set(key, workerNames.push(`${chart.workerNames[worker]} GPU ${gpu}`) - 1);
    return lanes.get(key);
  };
  chart.deviceId.forEach((gpu, device) => laneOf(chart.deviceWorker[device], gpu));
  const source = chart.useBar;
  const worker = source.map((bar, use) => laneOf(chart.worker[bar], chart.useGpu[use]));
  const pick = (column) => (column.length > 0 ? source.map((bar) => column[bar]) : []);
  return {
    source, worker, workerNames,
    workerCpus: workerNames.map(() => 1000),
    workerGpus: workerNames.map(() => 0),
    start: source.map((bar, use) => layout.start[bar] - (use > 0 ? layout.start[source[use - 1]] : 0)),
    cpus: source.map((bar) => Math.min(chart.gpus[bar], 1000)),
    gpus: source.map(() => 0),
    names: chart.names, queueTime: [], queueChange: [], outputTime: [],
    ...Object.fromEntries(['id', 'name', 'length', 'fate', 'backfilled', 'inputTime'].map((name) => [name, pick(chart[name])])),
  };
}
