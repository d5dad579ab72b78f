export interface Expectation {
  /** The UID of the member's kube-system namespace, if the hub records it or an earlier pass has seen it. */
  memberId?: string;
  byHubCredentials: boolean;
  /** Whether the cluster shows traces of being that member. How much proof that takes depends on what is to be done there. */
  showsTraces: () => Promise<boolean | undefined>;
}

/** Whether the cluster that answered with this id is the member that the hub means. On another, all would seem gone. */
export async function isTheMember(
  id: string | undefined,
  { memberId, byHubCredentials, showsTraces }: Expectation,
): Promise<boolean> {
  if (memberId) return id === memberId;
  // What the hub's own credentials reach is that member, as far as the hub is concerned.
  return byHubCredentials || (await showsTraces()) === true;
}
