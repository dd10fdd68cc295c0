// What a cluster stores of its images. Their bytes are in the bucket.

/** Its key is its reference. */
export type ImageRecord = Readonly<{
  name: string;
  digest: string;
  tags: readonly string[];
  platforms: readonly string[];
  /** The exact texts, by digest: its own, and with several platforms one for each. */
  manifests: Readonly<Record<string, string>>;
  /** The keys of its layers and configs. */
  contents: readonly string[];
  sizeBytes: number;
  pushedAt: number;
  /** Absent while a template has it. */
  unusedSince?: number;
}>;

/** A layer or a config. Its key is the digest of its uncompressed content, which a client knows without reading it. */
export type LayerRecord = Readonly<{
  /** Where its pieces are in the bucket. None is used twice, so deleting one can't harm a later push. */
  folder: string;
  /** Their digests. In order once it is whole, and until then all that may have been put. */
  pieces: readonly string[];
  /** Set once it is whole. */
  blob?: Readonly<{ digest: string; sizeBytes: number }>;
  /** When a push last worked on it, until an image has it. */
  pushedAt?: number;
}>;

/** A folder that is to be deleted from the bucket. That is its key. */
export type TrashRecord = Readonly<{ discardedAt: number; dueAt: number }>;
