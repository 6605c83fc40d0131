// Follows a report's own script, uses the page as a reader would, and leaves what it saw as JSON.
'use strict';

function probe() {
  const text = (id) => document.getElementById(id).textContent;
  const timeline = document.getElementById('timeline');
  const point = (kind, across, down, canvas = timeline) => {
    const box = canvas.getBoundingClientRect();
    canvas.dispatchEvent(new PointerEvent(kind, {
      clientX: box.left + 130 + across * (box.width - 142), clientY: box.top + 8 + down * (box.height - 30)}));
  };
  const set = (id, property, value, kind) => {
    document.getElementById(id)[property] = value;
    document.getElementById(id).dispatchEvent(new Event(kind));
  };
  const seen = {summary: text('summary'), utilisation: text('utilisation-legend'), tips: []};

  const pixels = new Uint32Array(timeline.getContext('2d').getImageData(0, 0, timeline.width, timeline.height).data.buffer);
  seen.backfilledShare = pixels.filter((pixel) => pixel === 0xff1a9af0).length / pixels.length;
  seen.stagingPixels = [0xffe8d07f, 0xffc07fe8].map((colour) => pixels.filter((pixel) => pixel === colour).length);
  for (const down of [0.1, 0.9]) {
    point('pointermove', 0.2, down);
    seen.tips.push(text('tip'));
  }
  seen.laneTips = document.getElementById('gpu-section').hidden ? [] : [0.15, 0.5, 0.85].map((down) => {
    point('pointermove', 0.2, down, document.getElementById('gpu-lanes'));
    return text('tip');
  });
  seen.sections = [...document.querySelectorAll('h2')].slice(0, 3).map((heading) => heading.textContent);
  seen.failures = document.querySelector('#failures') && text('failures');
  point('pointerdown', 0.8, 0.5);
  point('pointerup', 0.9, 0.5);
  seen.zoomed = text('summary');
  document.getElementById('reset').click();
  set('worker-filter', 'value', '-10', 'input');
  seen.filtered = text('summary');
  set('worker-filter', 'value', '', 'input');
  set('choice', 'selectedIndex', document.getElementById('choice').length - 1, 'change');
  seen.lastPreset = text('summary');
  seen.heading = document.querySelector('h1').textContent;
  seen.tables = [...document.querySelectorAll('table')].map((table) => table.textContent).join('\n');
  seen.foreignElements = document.querySelectorAll('img, b').length;
  return seen;
}

document.documentElement.textContent = 'SEEN ' + encodeURIComponent(JSON.stringify(probe())) + ' ';
