// The frames that the phone still answers for. They are in IndexedDB, so they outlast a reload.
//
// A frame is stored in one transaction with the count that it raises, and is sent only after that. So no number
// is ever given twice, wherever the page is cut off.
import { number } from "./numbering.js";

// If this much waits to be written, the phone's storage has stopped taking it.
const MOST_UNWRITTEN_BYTES = 32 << 20;
// The rig takes uploads of up to 4 MiB.
const LARGEST_PICTURE_BYTES = 3 << 20;
const FRAMES_PER_READ = 30;

/** It has a "change" event whenever frames have been stored. */
export class Backlog extends EventTarget {
  /** @type {Run | null} As it is stored. */
  run = null;
  /** The last write failed. */
  full = false;
  /** @type {Encoded[]} */
  #unwritten = [];
  #writing = 0;
  /** Why frames were lost after they were compressed. Those that follow are of no use up to a keyframe. */
  #broken = "";
  /** @type {Promise<IDBDatabase> | null} */
  #database = null;

  async load() {
    this.run = (await this.#transact("readonly", (_, runs) => runs.get(0))) ?? null;
  }

  /**
   * Forgets every frame, and goes on with another run or with none.
   * @param {Run | null} run
   */
  async reset(run) {
    [this.run, this.#unwritten, this.#broken] = [null, [], ""];
    await this.#transact("readwrite", (frames, runs) => {
      frames.clear();
      return runs.put(run, 0);
    });
    this.run = run;
  }

  /** One more than the number of the last frame, counting those that are being written. */
  get nextSequence() {
    return (this.run?.count.nextSequence ?? 0) + this.#writing + this.#unwritten.length;
  }

  /** @param {Encoded} encoded */
  put(encoded) {
    const bytes = this.#unwritten.reduce((sum, { picture }) => sum + picture.byteLength, 0);
    if (bytes > MOST_UNWRITTEN_BYTES) [this.full, this.#broken] = [true, "phone_full"];
    else if (encoded.picture.byteLength > LARGEST_PICTURE_BYTES) this.#broken = "frame_too_large";
    else if (encoded.keyframe || !this.#broken) {
      this.#unwritten.push({ ...encoded, reason: this.#broken || encoded.reason });
      this.#broken = "";
      if (!this.#writing) this.#write();
    }
  }

  /**
   * The next few frames, from a number on.
   * @param {number} sequence
   * @returns {Promise<KeptFrame[]>}
   */
  read(sequence) {
    return this.#transact("readonly", (frames) =>
      frames.getAll(IDBKeyRange.lowerBound(sequence), FRAMES_PER_READ),
    );
  }

  /** @param {number} stored The rig has the frames below this number in its file, or has no use for them. */
  forget(stored) {
    return this.#transact("readwrite", (frames) => frames.delete(IDBKeyRange.upperBound(stored, true)));
  }

  async #write() {
    while (this.run && this.#unwritten.length) {
      const before = this.run;
      const batch = this.#unwritten.splice(0);
      this.#writing = batch.length;
      let after = before;
      try {
        await this.#transact("readwrite", (frames, runs) => {
          if (this.run !== before) return runs.get(0);
          for (const encoded of batch) {
            const [frame, run] = number(after, encoded);
            frames.put(frame, frame.header.sequence);
            after = run;
          }
          return runs.put(after, 0);
        });
        if (this.run === before) this.run = after;
        this.full = false;
      } catch {
        [this.full, this.#broken, this.#unwritten] = [true, "phone_full", []];
      }
      this.dispatchEvent(new Event("change"));
    }
    this.#writing = 0;
  }

  /**
   * @template Result
   * @param {IDBTransactionMode} mode
   * @param {(frames: IDBObjectStore, runs: IDBObjectStore) => IDBRequest<Result>} work
   * @returns {Promise<Result>}
   */
  async #transact(mode, work) {
    this.#database ??= openDatabase();
    const opened = this.#database;
    let transaction;
    try {
      transaction = (await opened).transaction(["frames", "runs"], mode, { durability: "relaxed" });
    } catch (error) {
      // iOS may close the connection while the page is hidden.
      if (this.#database === opened) this.#database = null;
      throw error;
    }
    return new Promise((resolve, reject) => {
      transaction.onabort = () => reject(transaction.error);
      try {
        const request = work(transaction.objectStore("frames"), transaction.objectStore("runs"));
        transaction.oncomplete = () => resolve(request.result);
        transaction.commit();
      } catch {
        transaction.abort();
      }
    });
  }
}

/** @returns {Promise<IDBDatabase>} */
function openDatabase() {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open("backlog", 1);
    request.onupgradeneeded = () => {
      for (const name of ["frames", "runs"]) request.result.createObjectStore(name);
    };
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
