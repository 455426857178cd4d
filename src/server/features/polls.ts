import { databaseInput } from "../../adapters/database/database-input.js";
import { fileInput } from "../../adapters/file/file-input.js";
import { feature } from "../feature.js";

/** The inputs that go and look: at a file, or at a database. */
export const polls = feature({
  create: (_, host) => ({ plugin: { inputs: { file: fileInput, database: databaseInput(host.outbound) } } }),
});
