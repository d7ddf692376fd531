// Drawing with Plotly, which is loaded when the first plot needs it.

import { fill, h } from "./dom.js";
import { shortened } from "./format.js";
import { colour, seriesColour } from "./theme.js";
import { failure, named } from "./widgets.js";

const CONFIG = { displayModeBar: false, showTips: false, doubleClick: false };
const plots = new Set();
let loading;

export function loadPlotly() {
  return (loading ??= new Promise((resolve, reject) => {
    const onerror = () => {
      loading = undefined;
      reject(new Error("The plotting library could not be loaded."));
    };
    document.head.append(h("script", { src: "page/plotly.min.js", onload: () => resolve(window.Plotly), onerror }));
  }));
}

/**
 * Plotly reads tags and entities in every text, so all of a user's text passes through here. It must never go into a
 * `hovertemplate`, which has a syntax of its own.
 */
export const literal = (text) => String(text).replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

/** An upright axis whose ticks are a user's names. They get at most about a third of the plot's `width`. */
export function namedAxis(names, positions, width) {
  return {
    tickvals: positions,
    ticktext: names.map((name) => literal(shortened(String(name), Math.floor(width / 18)))),
    tickfont: { color: colour("--ink") },
    showgrid: false,
    zeroline: false,
  };
}

function themed({ xaxis, yaxis, ...layout }, element) {
  const axis = ({ title, ...given } = {}) => ({
    fixedrange: true,
    automargin: true,
    gridcolor: colour("--grid"),
    zerolinecolor: colour("--muted"),
    exponentformat: "e",
    ticklabelstandoff: 5,
    title: { text: title, standoff: 8, font: { size: 12 } },
    ...given,
  });
  const { fontFamily: family } = getComputedStyle(element);
  return {
    width: element.clientWidth,
    height: element.clientHeight,
    margin: { l: 8, r: 12, t: 8, b: 8 },
    paper_bgcolor: "rgba(0, 0, 0, 0)",
    plot_bgcolor: "rgba(0, 0, 0, 0)",
    font: { family, size: 12, color: colour("--muted") },
    hoverlabel: {
      bgcolor: colour("--ink"),
      bordercolor: colour("--ink"),
      font: { family, color: colour("--surface") },
    },
    showlegend: false,
    dragmode: false,
    xaxis: axis(xaxis),
    yaxis: axis(yaxis),
    ...layout,
  };
}

const sizes = new ResizeObserver((entries) => entries.forEach(({ target }) => target.redraw()));
addEventListener("themechange", () => plots.forEach((element) => element.redraw()));

function releaseRemoved(Plotly) {
  for (const element of plots) {
    if (element.isConnected) continue;
    plots.delete(element);
    sizes.unobserve(element);
    Plotly.purge(element);
  }
}

/** `figure` gives `{data, layout}`. It is called on `redraw()`, and when the size or the theme changes. */
export function plot(description, height, figure, config = {}) {
  const element = h("div.plot", { role: "img", "aria-label": description, style: { height } });
  let waiting = false;
  element.redraw = async () => {
    if (waiting) return;
    waiting = true;
    try {
      const Plotly = await loadPlotly();
      await new Promise(requestAnimationFrame);
      releaseRemoved(Plotly);
      if (!element.clientHeight) return;
      plots.add(element);
      const { data, layout } = figure();
      Plotly.react(element, data, themed(layout, element), { ...CONFIG, ...config });
    } catch (error) {
      fill(element, failure(error));
    } finally {
      waiting = false;
    }
  };
  sizes.observe(element);
  return element;
}

const swatch = (colourName) => h("span.swatch", { style: { "--colour": `var(${colourName})` } });

/** `entries` are pairs of a name and the number of its colour. */
export function legend(entries) {
  return h(
    "ul.legend",
    {},
    entries.map(([name, series]) => h("li", {}, swatch(seriesColour(series)), named(name))),
  );
}
