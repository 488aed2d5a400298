// Runs before MLflow's UI, and makes up for three of its habits.

// It opens an experiment on its GenAI page, and its assistant over the runs, until told otherwise.
for (const [key, value] of [
  ["mlflow.workflowType_v1", '"machine_learning"'],
  ["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true"],
]) {
  if (localStorage.getItem(key) === null) localStorage.setItem(key, value);
}

// Its Compare page scrolls the metrics' values without their names, so they read as other metrics'.
addEventListener("scroll", ({ target: values }) => {
  if (!values.matches?.(".ReactVirtualized__Grid")) return;
  const beside = values.parentElement.parentElement.previousElementSibling;
  const names = beside?.querySelector(":scope > .ReactVirtualized__Grid");
  if (names) names.scrollTop = values.scrollTop;
}, true);

// It applies a saved view only if the address has no search, and then adds the view's search to
// the address. So Back and reload would lose the view's columns and charts. Take the search out
// until the view is applied, then put it back, as the user may have changed it.
(() => {
  const SEARCH = ["searchFilter", "orderByKey", "orderByAsc", "startTime", "lifecycleFilter",
                  "modelVersionFilter", "datasetsFilter"];
  let restoring = false;

  function reopenView() {
    const wanted = location.hash;
    const [path, query] = wanted.split("?");
    const fields = new URLSearchParams(query);
    if (restoring || !fields.has("viewStateShareKey") || !fields.has("orderByKey")) return;
    SEARCH.forEach((name) => fields.delete(name));
    const bare = `${path}?${fields}`;
    history.replaceState(history.state, "", bare);
    const waiting = setInterval(() => {
      if (location.hash === bare) return;
      clearInterval(waiting);
      if (!location.hash.includes(fields.get("viewStateShareKey"))) return; // the user has left
      restoring = true;
      history.replaceState(history.state, "", wanted);
      dispatchEvent(new PopStateEvent("popstate", { state: history.state }));
      restoring = false;
    }, 50);
  }

  addEventListener("popstate", reopenView);
  reopenView();
})();
