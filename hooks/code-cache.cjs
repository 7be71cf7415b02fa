// Compiling a bundle costs a hook or a command more than running it, and Node 20 keeps no compiled code. So the first run saves it.
const fs = require("node:fs");
const { dirname } = require("node:path");
const { Script } = require("node:vm");

const HEAD = "(function (require, __filename, __dirname, saveCodeCache) {";
const TAIL = "\n})";

/** Like `require(bundle)`, for a bundle that needs only Node's own modules. */
function runCached(bundle) {
  const { source, stamp } = readBundle(bundle);
  const cachePath = `${bundle}.cache`;
  const cachedData = readCache(cachePath, stamp);
  const script = new Script(source, { filename: bundle, cachedData });
  let isSaved = cachedData !== undefined && !script.cachedDataRejected;
  const saveOnce = () => {
    if (!isSaved) saveCache(cachePath, stamp, script);
    isSaved = true;
  };
  // V8 compiles a function at its first call, so the exit has most to save. A bundle that sets V8's flags asks sooner.
  process.once("exit", saveOnce);
  script.runInThisContext()(require, bundle, dirname(bundle), saveOnce);
}

/** V8 would take the cache of any source of the same length. The stamp ties it to this build and this Node. */
function readBundle(bundle) {
  const file = fs.openSync(bundle, "r");
  try {
    const { ino, size, mtimeMs } = fs.fstatSync(file);
    const stamp = Buffer.from(`${[ino, size, mtimeMs, process.version, process.arch].join(" ")}\n`);
    // The bundle is read into its place in the function, since joining strings would copy all of it once more.
    const bytes = Buffer.allocUnsafe(HEAD.length + size + TAIL.length);
    let end = bytes.write(HEAD);
    for (let read = -1; read !== 0; end += read) read = fs.readSync(file, bytes, end, HEAD.length + size - end);
    end += bytes.write(TAIL, end);
    return { source: bytes.toString("utf8", 0, end), stamp };
  } finally {
    fs.closeSync(file);
  }
}

/** The stamp comes last, because V8 copies data that does not start on a word's boundary. */
function readCache(path, stamp) {
  try {
    const saved = fs.readFileSync(path);
    return saved.subarray(-stamp.length).equals(stamp) ? saved.subarray(0, -stamp.length) : undefined;
  } catch {
    return undefined;
  }
}

/** V8 does not check what it is given for damage, so the file appears only once all of it is on the disk. */
function saveCache(path, stamp, script) {
  const temp = `${path}.${process.pid}.tmp`;
  try {
    fs.writeFileSync(temp, script.createCachedData());
    fs.appendFileSync(temp, stamp, { flush: true });
    fs.renameSync(temp, path);
  } catch {
    // In a read-only folder or on a full disk, ralph is only slower.
    removeQuietly(temp);
  }
}

function removeQuietly(path) {
  try {
    fs.unlinkSync(path);
  } catch {
    // It was never made.
  }
}

module.exports = { runCached };
