// Signs in, and keeps each panel up to date while the page is visible.

import { Refused, call, useSecret } from "./api.js";
import { showHitRatios } from "./chart.js";
import { byId, input, messageOf, onSubmit, show } from "./dom.js";
import { showFlow } from "./flow.js";
import { inspect, refreshHottest } from "./inspector.js";
import { purge, refreshPurges } from "./purges.js";
import { pill, showSummary } from "./summary.js";

/** @type {import("./traffic.js").Traffic | undefined} */
let traffic;
/** Each sign-in ends the polls of the one before. */
let session = Symbol();

function draw() {
  if (!traffic) return;
  showSummary(traffic);
  showFlow(traffic);
  showHitRatios(traffic);
}

async function refreshTraffic() {
  traffic = await call("console/traffic");
  byId("console").classList.remove("out-of-date");
  draw();
}

/** @param {string} why */
function showOutage(why) {
  byId("console").classList.add("out-of-date");
  show("health", pill("bad", `No answer from the node: ${why}`));
}

/** @param {boolean} isSignedIn */
function turnTo(isSignedIn) {
  session = Symbol();
  byId("sign-in").hidden = isSignedIn;
  byId("console").hidden = !isSignedIn;
}

/**
 * @param {number} pauseMs
 * @param {() => Promise<void>} refresh
 * @param {(why: string) => void} showFailure
 */
function poll(pauseMs, refresh, showFailure) {
  const own = session;
  const repeat = async () => {
    if (own !== session) return;
    try {
      if (!document.hidden) await refresh();
    } catch (error) {
      if (error instanceof Refused) {
        show("sign-in-error", error.message);
        turnTo(false);
      } else showFailure(messageOf(error));
    }
    setTimeout(repeat, pauseMs);
  };
  void repeat();
}

async function signIn() {
  useSecret(input("secret").value);
  traffic = await call("console/traffic");
  input("secret").value = "";
  turnTo(true);
  draw();
  poll(1000, refreshTraffic, showOutage);
  poll(1000, refreshPurges, (why) => show("purges-note", why));
  poll(5000, refreshHottest, (why) => show("hottest-note", why));
}

onSubmit("sign-in", signIn, "sign-in-error");
onSubmit("inspect", inspect, "inspection");
onSubmit("purge", purge, "purge-result");
addEventListener("resize", draw);
