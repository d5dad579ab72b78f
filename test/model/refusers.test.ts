import { refusersIn } from '../../model/cascade/admission.js';

test.each([
  ['failed calling webhook "a.example": no route', [{ webhook: 'a.example', failed: true, why: 'no route' }]],
  ['admission webhook "a.example" denied the request: no', [{ webhook: 'a.example', failed: false, why: 'no' }]],
  ['admission webhook "a.example" denied the request', [{ webhook: 'a.example', failed: false, why: '' }]],
  ['admission webhook "a.example" does not support dry run', [{ webhook: 'a.example', failed: false }]],
  [
    "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no",
    [{ policy: 'p', policyKind: 'ValidatingAdmissionPolicy', binding: 'b', failed: false, why: 'no' }],
  ],
  ["policy 'p' denied request: no", [{ policy: 'p', policyKind: 'MutatingAdmissionPolicy', failed: false, why: 'no' }]],
  [
    '[failed calling webhook "a": x, failed calling webhook "b": y]',
    [expect.objectContaining({ webhook: 'a' }), expect.objectContaining({ webhook: 'b' })],
  ],
  ['configmaps "a" is forbidden', []],
])('who refused in %j', (message, refusers) => expect(refusersIn(message)).toEqual(refusers));
