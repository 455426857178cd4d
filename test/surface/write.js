// `npm run surface`: writes the snapshots of the public surface. Whatever leaves them breaks a promise.
import { writeFileSync } from "node:fs";
import { describeSurface, root } from "./describe.js";

for (const [path, text] of Object.entries(await describeSurface())) writeFileSync(new URL(path, root), text);
