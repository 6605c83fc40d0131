// Draws the report's charts, and responds to the pointer and the controls. A user's text reaches the page only as
// `textContent` or on a canvas, so it can never run as HTML.
/* global layOut, curveOver, laneChartOf */
'use strict';

// The order must match that of `Chart::Fate` in chart.hpp.
const FATES = ['completed', 'running', 'failed', 'timeout', 'stopped'];
const COLOURS = {
  completed: '#3572b0', backfilled: '#f09a1a', running: '#35a58c', failed: '#cc3344', timeout: '#8e4bb5',
  stopped: '#8a949f',
};
const TRANSFER_COLOURS = {'staging in': '#7fd0e8', 'staging out': '#e87fc0'};
const INK = '#5a6675';
const RULE = '#dde2e8';
const GPU_COLOUR = '#35a58c';
// These are the margins around a plot, in pixels. AXIS is the bottom one.
const LEFT = 130;
const RIGHT = 12;
const TOP = 8;
const AXIS = 22;
// Times are in microseconds.
const SECOND = 1e6;
const DAY = 86400e6;

const element = (id) => document.getElementById(id);
const charts = JSON.parse(element('data').textContent);
// The view holds the chosen chart and the span of time that is shown. Each drawing leaves the functions by which the
// tooltip looks up a position.
const view = {chart: null, layout: null, from: 0, to: 1, barAt: {}, loadText: null};

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const count = (number) => Math.round(number).toLocaleString('en');

function lengthText(length) {
  const units = [[DAY, 'd'], [3600e6, 'h'], [60e6, 'min'], [SECOND, 's'], [1e3, 'ms'], [1, 'µs']];
  const [size, name] = units.find(([unit]) => length >= unit) || [1, 's'];
  return `${Number((length / size).toPrecision(3))} ${name}`;
}

function sizeText(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toPrecision(4))}${'BKMGT'[power]}`;
}

/** Writes a time of day in a live run, or a time on the workload's clock in a replay. Times `step` apart read differently. */
function timeText(time, step) {
  const pad = (number) => String(Math.floor(number)).padStart(2, '0');
  const date = new Date(time / 1e3);
  const clock = view.chart.isLive ? time - date.getTimezoneOffset() * 60e6 : time;
  const day = view.chart.isLive ? `${pad(date.getMonth() + 1)}-${pad(date.getDate())}` : `${Math.floor(time / DAY)}d`;
  if (step >= DAY) return day;
  const digits = Math.max(0, 6 - Math.floor(Math.log10(step)));
  const fraction = digits > 0 ? '.' + String(Math.floor(clock % SECOND)).padStart(6, '0').slice(0, digits) : '';
  const seconds = step >= 60e6 && view.chart.isLive ? '' : `:${pad(clock / SECOND % 60)}${fraction}`;
  const hasDays = view.chart.isLive ? view.chart.to - view.chart.from >= DAY / 2 : view.chart.to >= DAY;
  return `${hasDays ? day + ' ' : ''}${pad(clock / 3600e6 % 24)}:${pad(clock / 60e6 % 60)}${seconds}`;
}

/** Returns the smallest of 1, 2 or 5 times a power of ten that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

/** Returns a round length of time that is at least `least`, for the ticks of an axis. */
function timeStep(least) {
  if (least <= 10 * SECOND) return roundStep(Math.max(least, 1));
  const steps = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
  return steps.map((step) => step * SECOND).find((step) => step >= least) || DAY * roundStep(Math.max(least / DAY, 1));
}

const plotWidth = (canvas) => Math.max(canvas.clientWidth - LEFT - RIGHT, 1);

/** Sizes and clears the canvas, draws the time axis, and returns the canvas's drawing context. */
function frame(canvas, height) {
  const ratio = window.devicePixelRatio;
  canvas.style.height = `${TOP + height + AXIS}px`;
  canvas.width = canvas.clientWidth * ratio;
  canvas.height = (TOP + height + AXIS) * ratio;
  const pen = canvas.getContext('2d');
  pen.scale(ratio, ratio);
  pen.font = '12px system-ui, sans-serif';
  pen.textBaseline = 'middle';
  pen.textAlign = 'center';
  const width = plotWidth(canvas);
  const step = timeStep((view.to - view.from) * 120 / width);
  const shift = view.chart.isLive ? new Date(view.from / 1e3).getTimezoneOffset() * 60e6 : 0;
  for (let time = Math.ceil((view.from - shift) / step) * step + shift; time <= view.to; time += step) {
    const x = LEFT + Math.floor((time - view.from) / (view.to - view.from) * width);
    pen.fillStyle = RULE;
    pen.fillRect(x, TOP, 1, height + 4);
    pen.fillStyle = INK;
    if (x < LEFT + width - 30) pen.fillText(timeText(time, step), x, TOP + height + 13);
  }
  pen.textAlign = 'right';
  return pen;
}

/** Draws filled curves on a scale from 0 to `top`, which `text` labels. Each series has a value for each pixel across. */
function drawCurves(canvas, series, top, text) {
  const height = 90;
  const pen = frame(canvas, height);
  for (const share of [0, 0.5, 1]) {
    pen.fillStyle = RULE;
    pen.fillRect(LEFT, TOP + height * (1 - share), plotWidth(canvas), 1);
    pen.fillStyle = INK;
    pen.fillText(text(top * share), LEFT - 8, TOP + height * (1 - share));
  }
  for (const {values, colour} of series) {
    pen.beginPath();
    values.forEach((value, x) => pen.lineTo(LEFT + x, TOP + height * (1 - Math.min(value / top, 1))));
    pen.strokeStyle = colour;
    pen.stroke();
    pen.lineTo(LEFT + values.length - 1, TOP + height);
    pen.lineTo(LEFT, TOP + height);
    pen.fillStyle = colour + '30';
    pen.fill();
  }
}

/** Draws the two upper charts: the use of CPUs and GPUs, and the number of waiting tasks. */
function drawLoad() {
  const {layout} = view;
  const across = (curve) => curveOver(curve, view.from, view.to, plotWidth(element('queue')));
  const shares = [['CPUs', layout.cpus, sum(layout.capacity), COLOURS.completed], ['GPUs', layout.gpus, sum(layout.gpuCapacity), GPU_COLOUR]]
    .filter(([, , total]) => total > 0)
    .map(([name, curve, total, colour]) => ({name, colour, values: across(curve).map((used) => used / total)}));
  const percent = (share) => `${Number((100 * share).toFixed(1))}%`;
  drawCurves(element('utilisation'), shares, 1, percent);
  setLegend('utilisation-legend', shares.map(({name, colour, values}) => [`${name} ${percent(sum(values) / values.length)}`, colour]));

  const waiting = across(layout.queue);
  const top = 2 * roundStep(Math.max(...waiting, 2) / 2);
  drawCurves(element('queue'), [{values: waiting, colour: INK}], top, count);
  view.loadText = (x) => shares.map(({name, values}) => `${name} ${percent(values[x])}`)
    .concat(`${count(waiting[x])} waiting`).join('\n');
}

function setLegend(id, entries) {
  element(id).replaceChildren(...entries.flatMap(([text, colour]) => {
    const swatch = document.createElement('i');
    swatch.style.background = colour;
    return [swatch, text];
  }));
}

/** Packs a colour such as '#3572b0' into one pixel of an ImageData. */
function pixelOf(colour, opacity) {
  const bytes = [1, 3, 5].map((place) => parseInt(colour.substr(place, 2), 16));
  return new Uint32Array(Uint8Array.of(...bytes, opacity).buffer)[0];
}

/**
 * Paints the bars pixel by pixel, which stays quick for any number of bars. Returns the image, the bar that owns each pixel,
 * and the set of bars in view.
 */
function paintBars(chart, rowOf, bandHeight, width, height) {
  const {layout} = chart;
  const wanted = element('task-filter').value.trim();
  const isMarked = (bar) => !wanted || chart.id[bar] === wanted || chart.id[bar].startsWith(wanted + '_') ||
    chart.names[chart.name[bar]].includes(wanted);
  const palette = (opacity) => FATES.concat('backfilled').map((name) => COLOURS[name]).concat(Object.values(TRANSFER_COLOURS))
    .map((colour) => pixelOf(colour, opacity));
  const [BACKFILLED, STAGING_IN, STAGING_OUT] = [0, 1, 2].map((nth) => FATES.length + nth);
  const [strong, faint] = [palette(255), palette(45)];
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const owners = new Int32Array(width * height).fill(-1);
  // Where bars share a pixel, the one of the highest precedence keeps it. Marked bars come first, then those that did not
  // succeed, and then backfilled ones.
  const precedences = new Uint8Array(width * height);
  const scale = width / (view.to - view.from);
  const drawn = new Set();
  const room = bandHeight >= 8 ? bandHeight - 2 : bandHeight;
  layout.pieces.bar.forEach((bar, piece) => {
    const worker = chart.worker[bar];
    const [inputTime, outputTime] = [chart.inputTime[bar] || 0, chart.outputTime[bar] || 0];
    if (rowOf[worker] < 0 || layout.end[bar] + outputTime < view.from || layout.start[bar] > view.to) return;
    const span = (low, high, limit) => {
      const first = Math.min(Math.max(Math.floor(low), 0), limit - 1);
      const past = Math.min(Math.floor(high), limit);
      return [first, past - first > 3 ? past - 1 : Math.max(past, first + 1)];
    };
    const y = (cpus) => rowOf[worker] * bandHeight + cpus / layout.height[worker] * room;
    const [left, right] = span((layout.start[bar] - view.from) * scale, (layout.end[bar] - view.from) * scale, width);
    const [top, bottom] = span(y(layout.pieces.low[piece]), y(layout.pieces.high[piece]), height);
    const [fate, backfilled, marked] = [chart.fate[bar], chart.backfilled[bar], isMarked(bar)];
    const colours = marked ? strong : faint;
    const precedence = 1 + backfilled + (fate > 1 ? 2 : 0) + (marked ? 4 : 0);
    const paint = (firstRow, firstX, pastX, ownPrecedence, colourAt) => {
      for (let row = firstRow; row < bottom; row++) {
        for (let x = firstX, place = row * width + firstX; x < pastX; x++, place++) {
          if (precedences[place] >= ownPrecedence) continue;
          pixels[place] = colours[colourAt(x, row)];
          owners[place] = bar;
          precedences[place] = ownPrecedence;
        }
      }
    };
    const xOf = (time) => Math.min(Math.max(Math.floor((time - view.from) * scale), 0), width);
    const started = Math.min(xOf(layout.start[bar] + inputTime), right - 1);
    // A backfilled task that did not complete is striped in both colours.
    const ownColour = (x, row) => (backfilled && (fate === 0 || (x + row) % 10 >= 5) ? BACKFILLED : fate);
    if (layout.end[bar] >= view.from) paint(top, left, right, 2 * precedence, (x, row) => (x < started ? STAGING_IN : ownColour(x, row)));
    // While a task stages out, its CPUs may already be the next task's. So that time is only a strip along the lower edge.
    const strip = bottom - Math.floor((bottom - top) / 4);
    if (outputTime > 0) paint(strip, xOf(layout.end[bar]), xOf(layout.end[bar] + outputTime), 2 * precedence + 1, () => STAGING_OUT);
    drawn.add(bar);
  });
  return {image, owners, drawn};
}

/** Draws a band for each of the chart's workers that passes the filter, with its tasks as bars. Returns what it drew. */
function drawBands(canvas, chart, heightFor) {
  const wanted = element('worker-filter').value.trim();
  const rows = chart.workerNames.map((_, worker) => worker).filter((worker) => chart.workerNames[worker].includes(wanted))
    .sort((a, b) => chart.workerNames[a].localeCompare(chart.workerNames[b], 'en', {numeric: true}));
  const rowOf = new Int32Array(chart.workerNames.length).fill(-1);
  rows.forEach((worker, row) => (rowOf[worker] = row));
  const height = heightFor(rows.length);
  const bandHeight = height / Math.max(rows.length, 1);
  const pen = frame(canvas, height);
  rows.forEach((worker, row) => {
    if (row % Math.ceil(14 / bandHeight) !== 0) return;
    let name = chart.workerNames[worker].slice(-40);
    while (pen.measureText(name).width > LEFT - 12) name = '…' + name.slice(2);
    pen.fillStyle = INK;
    pen.fillText(name, LEFT - 8, TOP + (row + 0.5) * bandHeight);
    pen.fillStyle = RULE;
    if (bandHeight >= 8) pen.fillRect(LEFT, TOP + Math.floor((row + 1) * bandHeight) - 2, plotWidth(canvas), 1);
  });

  const {image, owners, drawn} = paintBars(chart, rowOf, bandHeight, plotWidth(canvas), height);
  const layer = Object.assign(document.createElement('canvas'), {width: image.width, height: image.height});
  layer.getContext('2d').putImageData(image, 0, 0);
  pen.imageSmoothingEnabled = false;
  pen.drawImage(layer, LEFT, TOP);
  view.barAt[canvas.id] = (x, y) => {
    const bar = y >= 0 && y < height ? owners[y * image.width + x] : -1;
    return bar >= 0 && chart.source ? chart.source[bar] : bar;
  };
  return {rows, drawn};
}

/** Draws the lanes of the GPUs and the timeline of the workers, and updates the summary. */
function drawTimeline() {
  const {chart} = view;
  element('gpu-section').hidden = chart.lanes.workerNames.length === 0;
  if (!element('gpu-section').hidden) drawBands(element('gpu-lanes'), chart.lanes, (lanes) => Math.min(Math.max(lanes, 1) * 24, 600));
  const {rows, drawn} = drawBands(element('timeline'), chart, (workers) => Math.min(Math.max(workers * 16, 320), 800));
  // An attempt on several workers has a bar on each, but counts as one start.
  const starts = [...drawn].filter((bar) => !(drawn.has(bar - 1) && chart.start[bar] === 0 && chart.id[bar] === chart.id[bar - 1]));
  const backfilled = starts.filter((bar) => chart.backfilled[bar]).length;
  element('summary').textContent = `In view: ${lengthText(view.to - view.from)}; workers: ${count(rows.length)}; ` +
    `starts: ${count(starts.length)}, of which backfilled: ${count(backfilled)}.`;
}

/** Returns the tooltip of a bar. */
function barText(bar) {
  const {chart, layout} = view;
  const gpus = chart.gpus[bar] > 0 ? `, GPUs: ${chart.gpus[bar] / 1000}` : '';
  return [
    `${chart.id[bar]} ${chart.names[chart.name[bar]]}`,
    `${FATES[chart.fate[bar]]}${chart.backfilled[bar] ? ', backfilled' : ''}, on ${chart.workerNames[chart.worker[bar]]}`,
    `CPUs: ${chart.cpus[bar] / 1000}${gpus}`,
    `waited ${lengthText(chart.wait[bar])}, started ${timeText(layout.start[bar], SECOND)}, ran ${lengthText(chart.length[bar] - (chart.inputTime[bar] || 0))}`,
    ...(chart.inputTime[bar] > 0 ? [
      `staged in ${sizeText(chart.fetched[bar])}, and ${sizeText(chart.cached[bar])} from the cache, in ${lengthText(chart.inputTime[bar])}`,
      `staged out ${sizeText(chart.sent[bar])} in ${lengthText(chart.outputTime[bar])}`] : []),
  ].join('\n');
}

/** Draws all charts for that span of time, as far as the chosen chart covers it. */
function show(from, to) {
  view.from = Math.max(from, view.chart.from);
  view.to = Math.max(Math.min(to, view.chart.to), view.from + 100);
  drawLoad();
  drawTimeline();
}

const redraw = () => show(view.from, view.to);

/** Shows the chart of the chosen preset, and keeps the zoom if that chart reaches it. */
function choose() {
  const chosen = element('choice').selectedIndex;
  const isZoomed = view.chart && (view.from > view.chart.from || view.to < view.chart.to);
  view.chart = charts[chosen];
  view.chart.layout = view.chart.layout || layOut(view.chart);
  view.layout = view.chart.layout;
  view.chart.lanes = view.chart.lanes || laneChartOf(view.chart, view.layout);
  view.chart.lanes.layout = view.chart.lanes.layout || layOut(view.chart.lanes);
  setLegend('timeline-legend', Object.entries({...COLOURS, ...(view.chart.inputTime.length > 0 ? TRANSFER_COLOURS : {})}));
  document.querySelectorAll('.of-chart').forEach((part, nth) => (part.hidden = nth !== chosen));
  if (isZoomed && view.from < view.chart.to) redraw();
  else show(-Infinity, Infinity);
}

/** Shows a tooltip under the pointer, and zooms in on a span that is dragged across the canvas. */
function followPointer(canvas) {
  const [tip, selection] = [element('tip'), element('selection')];
  const edge = () => canvas.getBoundingClientRect();
  const xOf = (event) => Math.min(Math.max(Math.floor(event.clientX - edge().left - LEFT), 0), plotWidth(canvas) - 1);
  const timeAt = (x) => view.from + x / plotWidth(canvas) * (view.to - view.from);
  let anchor = null;
  canvas.addEventListener('pointerdown', (event) => {
    anchor = xOf(event);
    if (event.isTrusted) canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener('pointermove', (event) => {
    const x = xOf(event);
    selection.hidden = anchor === null;
    selection.style.left = `${edge().left + LEFT + Math.min(x, anchor)}px`;
    selection.style.width = `${Math.abs(x - anchor)}px`;
    if (view.barAt[canvas.id]) {
      const bar = view.barAt[canvas.id](x, Math.floor(event.clientY - edge().top - TOP));
      tip.textContent = bar >= 0 ? barText(bar) : '';
    } else {
      tip.textContent = `${timeText(timeAt(x), Math.min(Math.max(timeAt(1) - timeAt(0), 1), SECOND))}\n${view.loadText(x)}`;
    }
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.min(event.clientX + 14, window.innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, window.innerHeight - tip.offsetHeight - 4)}px`;
  });
  canvas.addEventListener('pointerup', (event) => {
    const x = xOf(event);
    if (anchor !== null && Math.abs(x - anchor) > 3) show(timeAt(Math.min(x, anchor)), timeAt(Math.max(x, anchor) + 1));
  });
  for (const kind of ['pointerup', 'pointercancel', 'pointerleave']) {
    canvas.addEventListener(kind, () => {
      anchor = null;
      tip.hidden = true;
      selection.hidden = true;
    });
  }
}

document.querySelectorAll('canvas').forEach(followPointer);
element('choice-label').hidden = charts.length < 2;
element('choice').addEventListener('change', choose);
element('worker-filter').addEventListener('input', drawTimeline);
element('task-filter').addEventListener('input', drawTimeline);
element('zoom-out').addEventListener('click', () => show(2 * view.from - view.to, 2 * view.to - view.from));
element('reset').addEventListener('click', () => show(-Infinity, Infinity));
window.addEventListener('resize', redraw);
choose();
