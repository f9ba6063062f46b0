// Many patches at once. Each is confirmed unless it is clicked.

import { button, h } from "./dom.js";
import { pathData } from "./viewer.js";

const COUNT = 12, PIXELS = 192;
const CHOICES = ["confirmed", "rejected", "skip"];

export class Grid {
  constructor(sitting, stage) {
    Object.assign(this, { sitting, stage, words: sitting.words });
  }

  async start() {
    this.stage.wait();
    const cards = await this.sitting.claim(COUNT, { patches_only: true });
    cards.length ? this.#show(cards) : this.stage.empty();
  }

  async undo() {
    const cards = await this.sitting.undo();
    if (!cards) return;
    this.sitting.passed = this.sitting.passed.filter(item => !this.cards.some(card => card.item === item));
    this.#show(cards);
    this.sitting.claim(0);
  }

  #show(cards) {
    const { words } = this, tiles = cards.map(card => this.#tile(card));
    this.cards = cards;
    this.stage.show(h("div", { class: "many" }, h("div", { class: "tiles" }, tiles), h("div", { class: "row" },
      button(words.apply, "Enter", () => this.#apply(tiles.map(tile => tile.dataset.choice)), "yes"),
      button(words.undo, "Z", () => this.undo()), words.gridHint)));
  }

  #tile(card) {
    const { side } = card.view, box = { x: -side / 2, y: -side / 2, width: side, height: side };
    const mark = h("b", {}, this.words.confirmed);
    const pictures = this.sitting.pictures(card.view, PIXELS).map(href =>
      h("svg", { viewBox: Object.values(box).join(" ") }, h("image", { href, ...box }), h("g", { class: "own" }, h("path", { d: pathData(card.rings, card.view) }))));
    const tile = h("div", { class: "tile", "data-choice": CHOICES[0], title: card.facts.map(fact => fact.join(": ")).join("\n") },
      h("div", {}, pictures), h("p", {}, h("span", {}, `${card.title} · ${this.words[card.kind]}`), mark));
    tile.onclick = () => {
      tile.dataset.choice = CHOICES[(CHOICES.indexOf(tile.dataset.choice) + 1) % CHOICES.length];
      mark.textContent = this.words[tile.dataset.choice];
    };
    return tile;
  }

  #apply(choices) {
    const { cards, sitting } = this;
    const words = cards.map((card, index) => ({ patch: card.patch, verdict: choices[index] })).filter(word => word.verdict !== "skip");
    if (words.length) sitting.act("say", { words }, cards);
    sitting.skip(cards.filter((_card, index) => choices[index] === "skip"));
    this.start();
  }
}
