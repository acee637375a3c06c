// Splits a top-level WGSL declaration into tokens, and tells its locals from the names that it takes from outside.

export interface Token {
  text: string;
  /** A `free` word is a top-level name, a keyword or a built-in. */
  role: 'local' | 'member' | 'free' | 'other';
  /** A local's number. They count up in the order of their declarations. */
  slot?: number;
}

const TOKEN =
  /0x[\da-fA-F]+[iu]?|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?[fhiu]?|\w+|->|<<=?|>>=?|&&|\|\||\+\+|--|[-+*/%&|^<>=!]=|\S/g;

/** The locals that are in scope at a point of a function. */
class Scopes {
  readonly #stack: { slots: Map<string, number>; isLoopHeader: boolean }[] = [];
  /** A local is in scope only from the end of its declaration. */
  readonly #declared = new Map<string, number>();
  #count = 0;

  get isInBody(): boolean {
    return this.#stack.length > 0;
  }

  declare(name: string): number {
    this.#declared.set(name, this.#count);
    return this.#count++;
  }

  find(name: string): number | undefined {
    return this.#stack.findLast(({ slots }) => slots.has(name))?.slots.get(name);
  }

  pass(token: string): void {
    if (token === '{' || token === 'for') this.#stack.push({ slots: new Map(), isLoopHeader: token === 'for' });
    if (token === '{' || token === ';') {
      for (const [name, slot] of this.#declared) this.#stack.at(-1)!.slots.set(name, slot);
      this.#declared.clear();
    }
    if (token !== '}') return;
    this.#stack.pop();
    if (this.#stack.at(-1)?.isLoopHeader) this.#stack.pop();
  }
}

export function tokensOf(declaration: string): Token[] {
  const texts: string[] = declaration.match(TOKEN) ?? [];
  const isFunction = texts.includes('fn');
  const scopes = new Scopes();
  return texts.map((text, i): Token => {
    const [before, after] = [texts[i - 1], texts[i + 1]];
    if (isFunction) scopes.pass(text);
    const isAttribute = before === '@' || (before === '(' && texts[i - 2] === 'builtin');
    if (isAttribute || !/^[a-zA-Z]/.test(text)) return { text, role: 'other' };
    if (before === '.' || (texts[0] === 'struct' && after === ':')) return { text, role: 'member' };
    const isDeclared = scopes.isInBody ? ['let', 'var', 'const'].includes(before) : isFunction && after === ':';
    const slot = isDeclared ? scopes.declare(text) : scopes.find(text);
    return { text, role: slot === undefined ? 'free' : 'local', slot };
  });
}
