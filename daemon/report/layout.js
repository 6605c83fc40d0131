// From a chart's columns to what is drawn: rectangles on workers, and curves. It touches no element.
// Times are microseconds, and CPUs and GPUs thousandths.
/* exported layOut, curveOver */
'use strict';

/** Undoes the file's form of a column of times, in which each counts from the one before. */
function runningSum(steps) {
  let sum = 0;
  return Float64Array.from(steps, (step) => (sum += step));
}

function sortedPlaces(keys) {
  return Uint32Array.from(keys, (_, place) => place).sort((a, b) => keys[a] - keys[b] || a - b);
}

/** The CPUs of one worker as a line, from which tasks take stretches. It has no upper end. */
class Band {
  constructor() {
    this.free = [[0, Infinity]];
    this.used = 0;
    this.peak = 0;
  }

  /** One stretch if there is one below `capacity`, and otherwise the lowest pieces. */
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

  giveBack(stretches) {
    for (const [low, high] of stretches) {
      let place = this.free.findIndex((gap) => gap[0] >= high);
      if (this.free[place][0] === high) this.free[place][0] = low;
      else this.free.splice(place, 0, [low, high]);
      if (place > 0 && this.free[--place][1] === low) this.free.splice(place, 2, [this.free[place][0], this.free[place + 1][1]]);
      this.used -= high - low;
    }
  }
}

/** A step function: `value[i]` holds from `time[i]` on. */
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

/** The curve's mean in each of `count` equal parts of the time from `from` to `to`. */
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

function layOut(chart) {
  const start = runningSum(chart.start);
  const end = start.map((time, bar) => time + chart.length[bar]);
  const bands = chart.workerNames.map(() => new Band());
  const pieces = {bar: [], low: [], high: []};
  const [cpus, gpus, queue] = [new Curve(), new Curve(), new Curve()];
  const held = new Map();
  const [gpusUsed, gpusPeak] = [bands.map(() => 0), bands.map(() => 0)];
  const account = (bar, time, sign) => {
    cpus.add(time, sign * chart.cpus[bar]);
    gpus.add(time, sign * chart.gpus[bar]);
    const worker = chart.worker[bar];
    gpusPeak[worker] = Math.max(gpusPeak[worker], gpusUsed[worker] += sign * chart.gpus[bar]);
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

  // A worker that has left is taken to have had what it once used.
  const capacity = bands.map((band, worker) => chart.workerCpus[worker] || band.peak);
  const gpuCapacity = gpusPeak.map((peak, worker) => Math.max(chart.workerGpus[worker], peak));
  const height = capacity.slice();
  pieces.bar.forEach((bar, piece) => {
    height[chart.worker[bar]] = Math.max(height[chart.worker[bar]], pieces.high[piece]);
  });
  return {start, end, pieces, capacity, gpuCapacity, height, cpus, gpus, queue};
}
