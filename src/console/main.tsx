import { render } from "preact";
import { App } from "./app.js";
import { followTheme } from "./theme.js";

followTheme();
render(<App />, document.body);
