// An operator's visit to the console in Chromium, by way of the edge at the URL given.
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

const [site] = process.argv.slice(2);
const MARKUP = "<img/src=x/onerror=alert(1)><b>bold</b>";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
const page = await browser.newPage();
/** @type {string[]} */
const surprises = [];
page.on("pageerror", (error) => surprises.push(error.message));
page.on("request", (request) => request.url().startsWith(`${site}/`) || surprises.push(request.url()));
page.on("console", (message) => {
  const isRefusedSecret = message.text().includes("401");
  if (message.type() === "error" && !isRefusedSecret) surprises.push(message.text());
});

/** @type {(selector: string, text: string | RegExp) => Promise<void>} */
const sees = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();

/** @type {(selector: string, text: string) => Promise<void>} */
async function enters(selector, text) {
  await page.fill(selector, text);
  await page.press(selector, "Enter");
}

async function signsIn() {
  await page.goto(`${site}/_freshet/console`);
  await enters("#secret", "not-the-secret-at-all");
  await sees("#sign-in-error", "not one that this origin accepts");
  assert(await page.isHidden("#console"));
  await enters("#secret", process.env.FRESHET_TOKEN ?? "");
  await sees("#health", "Following the log");
  assert.equal(await page.evaluate("localStorage.length + sessionStorage.length + document.cookie"), "0");
}

async function watchesTraffic() {
  const reader = setInterval(() => fetch(`${site}/products/1`).then((answer) => answer.text()), 50);
  await sees("#hit-ratio", /^(9\d|100)\.\d%$/);
  await sees("#tiers .edge-memory strong", /^(9\d|100)\.\d%$/);
  await page.locator("#river .edge-memory .current").first().waitFor({ state: "attached" });
  await page.locator("#chart .edge-memory .line").first().waitFor({ state: "attached" });
  await sees("#lag-note", "of a 1 s bound");
  clearInterval(reader);
}

async function inspectsAndPurges() {
  await page.click("#hottest button[title='/products/1']");
  await sees("#inspection", "The edge had a fresh entry in memory.");

  await enters("#purge-names", "product:1");
  await sees("#purges li", "product:1");
  const position = await page.innerText("#purge-result code");
  await enters("#inspect-url", `${site}/products/1`);
  await sees("#inspection dd", "postgres");
  await sees("#inspection tr:has-text('product:1')", `at ${position}`);

  await enters("#inspect-url", "//127.0.0.1:1/products/1");
  await sees("#inspection", `reads only ${site}`);
}

async function meetsMarkup() {
  await enters("#purge-names", `${MARKUP} /${MARKUP}`);
  await sees("#purges .tag", `url:/${MARKUP}`);
  await enters("#inspect-url", `/products?sku=${MARKUP}`);
  await sees("#inspection .tag", `sku:${MARKUP}`);
  await sees("#hottest", `sku=${encodeURIComponent("<img")}`);
  assert.equal(await page.locator("section img, section b").count(), 0);
}

async function changesScreen() {
  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await page.setViewportSize({ width: 390, height: 800 });
  await page.locator("html").evaluate(() => new Promise(requestAnimationFrame));
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 390);
}

try {
  await signsIn();
  await watchesTraffic();
  await inspectsAndPurges();
  await meetsMarkup();
  await changesScreen();
  assert.deepEqual(surprises, []);
} catch (error) {
  console.error(surprises, await page.innerText("body"));
  throw error;
} finally {
  await browser.close();
}
