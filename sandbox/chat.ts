import { Faults } from './faults.ts';
import { serve, type Answer, type Request, type Server } from './http.ts';

/** A chat's incoming webhook, which answers as Slack's does. */
export class Chat {
  /** The text of each message that it took, the oldest first. */
  readonly messages: string[] = [];
  readonly faults = new Faults<Request>();
  readonly #path = `/services/${crypto.randomUUID()}`;
  #server!: Server;

  static async start(): Promise<Chat> {
    const chat = new Chat();
    chat.#server = await serve((request) =>
      chat.faults.around(request, () => Promise.try(() => chat.#post(request))),
    );
    return chat;
  }

  /** The webhook's secret address. */
  get url(): string {
    return this.#server.url + this.#path;
  }

  stop(): Promise<void> {
    return this.#server.close();
  }

  #post({ method, url, body }: Request): Answer {
    if (method !== 'POST' || url.pathname !== this.#path) return { status: 404, body: 'no_service' };
    const { text } = JSON.parse(body.toString()) as { text?: unknown };
    if (typeof text !== 'string' || !text) return { status: 400, body: 'no_text' };
    this.messages.push(text);
    return { status: 200, body: 'ok' };
  }
}
