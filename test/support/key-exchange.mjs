// Left to choose, the tests' API servers take P-384, which costs a handshake several times as much.
import tls from 'node:tls';

tls.DEFAULT_ECDH_CURVE = 'X25519:P-256';
