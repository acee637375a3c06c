import { checkedAt, givenIn, throwFault, type FaultListener, type Rule } from '../util/rules.js';

/** Reads and writes the settings in `userData.rtgi` of one kind of owner. */
export class UserSettings<Owner extends { userData: Record<string, unknown> }, Settings extends object> {
  readonly #rules: Record<keyof Settings, Rule>;
  readonly #nameOf: (owner: Owner) => string;

  constructor(rules: Record<keyof Settings, Rule>, nameOf: (owner: Owner) => string) {
    this.#rules = rules;
    this.#nameOf = nameOf;
  }

  /** The owner's settings if it has any, but for the wrong ones, which `onFault` hears of. */
  read(owner: Owner, onFault: FaultListener, given = owner.userData.rtgi): Settings | undefined {
    if (given === undefined) return undefined;
    return checkedAt(`userData.rtgi of ${this.#nameOf(owner)}`, given, this.#rules, onFault) as Settings;
  }

  /** Throws if one is wrong, and then changes none. */
  add(owner: Owner, settings: Settings): void {
    this.read(owner, throwFault, settings ?? null);
    // Clones may share the old object, so it is replaced and not edited.
    owner.userData.rtgi = givenIn({ ...(owner.userData.rtgi as object), ...settings });
  }
}
