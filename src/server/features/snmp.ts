import { snmpPlugin } from "../../adapters/snmp/plugin.js";
import { feature } from "../feature.js";

export const snmp = feature({ create: () => ({ plugin: snmpPlugin }) });
