// Every member answers the user, and nobody answers a member.
export default {
  decide_dispatch: ({ trigger, members }) => ({ member_ids: trigger === "user" ? members.map(({ id }) => id) : [] }),
};
