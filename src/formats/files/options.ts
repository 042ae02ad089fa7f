import type { Mapping } from '../mapping.js';
import type { SettingWriter, ValueSettings } from '../settings.js';

/** What a file cannot always tell about itself. */
export interface FileOptions extends ValueSettings {
  /** One character, or `tab`. */
  readonly delimiter?: string;
  /** The line of a CSV file that names the columns, from 1. */
  readonly headerLine?: number;
  /** Of CSV. The default is UTF-8. */
  readonly encoding?: string;
  /** The path of the list of records inside a JSON or MessagePack document. */
  readonly records?: string;
  /** The name of an ingestion mapping of the table. */
  readonly mapping?: string;
}

export interface ReadOptions extends Omit<FileOptions, 'mapping'> {
  readonly mapping?: Mapping;
  readonly setting: SettingWriter;
  /**
   * The file is a recording of messages, each to be read on its own as a source would: keys match exactly, and no value
   * says how to read another. It does not apply to CSV, where the header and the layout are the file's own.
   */
  readonly holdsMessages?: boolean;
  /** See `DecoderOptions`. */
  readonly unstoredColumns?: readonly string[];
}
