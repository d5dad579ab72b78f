// The built library, loaded once for each jest worker. From its source, every file would spend a second on loading it anew.
const { importOnce } = globalThis as any;

export const { isOpen, RemoteUnmoor, Unmoor } = await importOnce('../../dist/client/index.js');
export const { signingClient } = await importOnce('../../dist/client/signing.js');
export const { ifMissing } = await importOnce('../../dist/history/read.js');
export const { attachToEmbeddedServer } = await importOnce('../../dist/worker/embedded/index.js');
export const { readKey } = await importOnce('../../dist/worker/key-file.js');
export const { Connection } = await importOnce('@temporalio/client');
