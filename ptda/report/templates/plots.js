// Plotly figures of a recording and of a sensor's trend. A curve is stored as one byte a point.
const BLUE = "#1558b0", RED = "#b3261e", GREY = "#aab3bf", INK = "#566070";
const VERDICT_COLOURS = {healthy: "#1e6b3a", unknown: "#e0a100", inconclusive: "#8b95a3"};
const SEVERITY_COLOURS = {inner: "#0b7f8a", outer: RED, ball: "#7a4bb3", cage: "#6b7d1e", rotor: "#c76a00", level: "#8b95a3"};
const ZONE_COLOURS = ["#eaf6ee", "#f6faec", "#fff4d6", "#fde7e5"];

// Plotly reads tags in its texts, so users' own are escaped.
const asText = text => String(text).replace(/[&<>]/g, mark => `&#${mark.charCodeAt(0)};`).replaceAll("%{", "%&#123;");

function unpacked({start, step, top, bytes}, sign = 1) {
  const y = Array.from(atob(bytes), character => sign * top * character.charCodeAt(0) / 255);
  return {x: y.map((_, n) => start + n * step), y};
}

function verticals(lines, dash = "dot") {
  return {
    shapes: lines.map(([x]) => ({type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, layer: "below", line: {color: INK, width: 1, dash}})),
    annotations: lines.map(([x, text], n) => ({
      x, text: asText(text), yref: "paper", y: 1, yanchor: "top", yshift: -11 * (n % 4), xanchor: "left", showarrow: false, font: {size: 10}, captureevents: false,
    })),
  };
}

// A `width` is for paper. On a screen the plot follows its holder's.
function draw(holder, {kind, title, traces, layout}, width) {
  const plot = holder.appendChild(document.createElement("div"));
  plot.className = `plot ${kind}`;
  const room = width ?? plot.clientWidth, isNarrow = room < 400;
  Plotly.newPlot(plot, traces, {
    title: {text: title, x: 0, xref: "container", y: 1, yref: "container", yanchor: "top", pad: {t: 6}, font: {size: isNarrow ? 12 : 13, weight: 600}},
    font: {family: "system-ui, sans-serif", size: 11, color: INK},
    margin: {l: 42, r: 10, t: layout.xaxis2 ? 58 : 28, b: 36},
    legend: {orientation: "h", x: 0, y: 1, yanchor: "bottom", font: {size: 10}},
    showlegend: false, hovermode: "closest", width, height: holder.matches(".panels") ? 200 : 230,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",  // A finger must scroll the page.
    ...layout,
  }, {responsive: !width, displaylogo: false, showTips: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]]});
  return plot;
}

// Along orders if `inOrders`, and otherwise along Hz. The other is on the upper axis.
function spectrum({kind, title, curve, baseline, inOrders, shaftHz, height, lines, marks = []}) {
  const own = unpacked(curve), right = own.x.at(-1), other = inOrders ? shaftHz : 1 / shaftHz;
  function readable({x, y}, name, speed = shaftHz) {
    const customdata = x.map(at => inOrders ? [at * speed, at] : [at, at / speed]);
    const hovertemplate = `%{customdata[0]:.1f} Hz<br>order %{customdata[1]:.2f}<br>${height}<extra>${name}</extra>`;
    return {x, y, customdata, hovertemplate, name, mode: "lines"};
  }
  const traces = [{...readable(own, "recording"), line: {color: BLUE, width: 1.1}}];
  if (baseline) traces.unshift({...readable(unpacked(baseline.curve), "baseline", baseline.shaftHz), fill: "tozeroy", fillcolor: GREY, line: {color: GREY, width: 2.5}});
  if (marks.length) traces.push({
    name: "marks", x: marks.map(mark => mark[0]), y: marks.map(mark => mark[1] + 2), mode: "markers", hoverinfo: "skip", cliponaxis: false,
    marker: {color: RED, size: marks.map(mark => mark[2] === "sideband" ? 5 : 9), symbol: marks.map(mark => mark[2] === "sideband" ? "circle-open" : "triangle-down")},
  });
  if (baseline && !inOrders) {  // A thin peak hides the baseline's, so bars show how tall those were.
    const had = unpacked(baseline.curve), near = n => had.y.filter((_, k) => Math.abs(had.x[k] / baseline.shaftHz - n) < 0.1);
    traces.push({
      ...readable({x: [1, 2, 3].map(n => n * shaftHz), y: [1, 2, 3].map(n => Math.max(0, ...near(n)))}, "baseline"),
      mode: "markers", marker: {symbol: "line-ew", size: 18, line: {color: "#6f7a88", width: 3}},
    });
  }
  traces.push({x: [], y: [], xaxis: "x2"});
  const [below, above] = inOrders ? ["order", "Hz"] : ["Hz", "order"], top = Math.max(curve.top, baseline?.curve.top ?? 0);
  return {kind, title, traces, layout: {
    xaxis: {range: [0, right], title: {text: below, standoff: 2}, showgrid: false},
    xaxis2: {range: [0, right * other], overlaying: "x", tickmode: "auto", side: "top", showgrid: false, zeroline: false, title: {text: above, standoff: 0}},
    yaxis: {range: [0, inOrders ? Math.max(20, top + 8) : 1.15 * top]},
    ...verticals(lines.filter(([x]) => x < right)),
  }};
}

function waveform({curves, units}) {
  const style = {mode: "lines", line: {color: BLUE, width: 0.8}, hovertemplate: "%{x:.2f} ms<br>%{y:.3g}<extra></extra>"};
  return {
    kind: "waveform", title: `Waveform, ${asText(units) || "in the file's units"}`,
    traces: [{...unpacked(curves.below, -1), ...style}, {...unpacked(curves.above), ...style, fill: "tonexty", fillcolor: BLUE}],
    layout: {xaxis: {title: {text: "ms", standoff: 2}, showgrid: false}},
  };
}

// `healthy` are the views of the baseline's recordings.
function recordingFigures(views, orders, healthy) {
  const shaftHz = views.shaft_hz, gap = other => Math.abs(other.shaft_hz - shaftHz);
  const nearest = healthy.filter(other => other.units === views.units).sort((a, b) => gap(a) - gap(b))[0];
  const velocity = spectrum({
    kind: "velocity", title: `Velocity spectrum, ${views.has_velocity ? "mm/s RMS" : "with no scale"}`,
    curve: views.curves.velocity, baseline: nearest && {curve: nearest.curves.velocity, shaftHz: nearest.shaft_hz},
    shaftHz, height: `%{y:.3g}${views.has_velocity ? " mm/s" : ""}`, lines: [1, 2, 3].map(n => [n * shaftHz, `${n}×`]),
  });
  const envelopes = views.envelopes.map(({name, band, marks}, number) => {
    const had = views.curves[`baseline ${number}`];
    return spectrum({
      kind: had ? "envelope compared" : "envelope",
      title: `Envelope${had ? " and baseline" : ""}, dB, ${band[0]}–${band[1]} Hz${name && name !== "unknown" ? `: ${asText(name)}` : ""}`,
      curve: views.curves[`envelope ${number}`], baseline: had && {curve: had, shaftHz}, inOrders: true, shaftHz, height: "%{y:.1f} dB",
      lines: Object.entries(orders ?? {}).map(([fault, order]) => [order, fault]).sort((a, b) => a[0] - b[0]), marks,
    });
  });
  const hasMarks = views.envelopes.some(envelope => envelope.marks.length);
  return [...(hasMarks ? [...envelopes, velocity] : [velocity, ...envelopes]), waveform(views)];
}

// `column` gives one of the table's for the sensor's recordings, in order of time.
function trendFigures(sensor, column) {
  const x = column("time"), verdicts = column("verdict"), has = name => column(name).some(value => value !== null);
  const isDated = typeof x[0] === "string", hours = isDated && (Date.parse(x.at(-1)) - Date.parse(x[0])) / 3.6e6;
  const tickformat = hours < 96 ? "%-d %b %Y<br>%H:%M" : hours < 24 * 150 ? "%-d %b<br>%Y" : "%b<br>%Y";
  const xaxis = {showgrid: false, nticks: 6, tickangle: 0, ...(isDated && {type: "date", tickformat, hoverformat: "%-d %b %Y, %H:%M"})};
  const repairs = [...new Set(column("repaired"))].filter(time => time && time !== "yes").map(time => [isDated ? time : +time, "repair"]);
  const events = verticals([...Object.entries(sensor.onsets).map(([name, time]) => [time, name]), ...repairs], "dash");
  const line = (name, y, color) => ({
    name, x, y, customdata: sensor.places, text: verdicts.map(asText), mode: "lines", line: {color, width: 1.5},
    hovertemplate: `%{x}<br>${name} %{y:.3g}<br>%{text}<extra></extra>`,
  });
  const dotted = trace => ({...trace, mode: "lines+markers", marker: {size: 6, color: verdicts.map(verdict => VERDICT_COLOURS[verdict] ?? RED)}});
  const panel = (kind, title, traces, layout = {}) => ({kind, title, traces, layout: {
    xaxis: {...xaxis}, yaxis: {rangemode: "tozero"}, showlegend: traces.length > 1, margin: {l: 42, r: 10, t: 46, b: 40}, ...structuredClone(events), ...layout,
  }});

  const units = [...new Set(column("units"))], unit = units.length === 1 && units[0] ? `, ${asText(units[0])}` : "";
  const severities = Object.entries(SEVERITY_COLOURS).filter(([name]) => column(`${name}_db`).some(value => value !== null && value > -12))
    .map(([name, colour]) => line(name === "level" ? "other" : name, column(`${name}_db`).map(value => value === null ? null : Math.max(value, -15)), colour));
  const figures = [panel("size", `RMS and peak${unit}`, [dotted(line("RMS", column("rms"), BLUE)), line("peak", column("peak"), "#c76a00")])];
  if (severities.length) figures.push(panel("severity", "Severity, dB", severities, {showlegend: true, yaxis: {}}));
  if (has("kurtosis")) figures.push(panel("shape", "Impulsiveness", [line("crest factor", column("crest_factor"), BLUE), line("kurtosis", column("kurtosis"), "#7a4bb3")]));
  if (has("velocity_mm_s")) {
    const top = 1.1 * Math.max(sensor.zones[1] ?? 0, ...column("velocity_mm_s")), edges = [0, ...sensor.zones, Infinity];
    const zones = sensor.zones.length ? ZONE_COLOURS.map((fillcolor, n) => ({
      type: "rect", xref: "paper", x0: 0, x1: 1, y0: edges[n], y1: Math.min(edges[n + 1], top), fillcolor, line: {width: 0}, layer: "below",
      label: {text: "ABCD"[n], textposition: "middle left", font: {size: 10}},
    })).filter(zone => zone.y0 < top) : [];
    figures.push(panel("speed", "Velocity, mm/s RMS", [dotted(line("velocity", column("velocity_mm_s"), BLUE))], {yaxis: {range: [0, top]}, shapes: [...zones, ...events.shapes]}));
  }
  return figures;
}
