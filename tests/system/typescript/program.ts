// An application's use of the generated client. The test compiles it, and runs it on a server.
import createClient from "openapi-fetch";
import type { paths } from "./driftline.js";

function ok<Data>(reply: { data?: Data; error?: { code: string; detail: string } }): Data {
  if (reply.data === undefined) throw new Error(`${reply.error?.code}: ${reply.error?.detail}`);
  return reply.data;
}

export async function run(baseUrl: string, model: string) {
  const api = createClient<paths>({ baseUrl });
  const params = { path: { name: model } };

  const spec = ok(await api.PUT("/models/{name}", { params, body: { classes: ["ham", "spam"] } }));
  const answer = ok(await api.POST("/predict", { body: { model, text: "Cheap watches" } }));
  const label = ok(await api.POST("/feedback", { body: { model, id: answer.id, label: "spam" } }));

  const labelled = [
    { text: { subject: "Lunch", body: "At noon?" }, label: "ham" },
    { features: { amount: 12.5, country: "NL", card: { is_new: true } }, label: "ham", weight: 2 },
  ];
  const taught = ok(await api.POST("/feedback/batch", { body: { model, items: labelled } }));
  const items = [{ text: "Cheap watches", explain: true }, { features: [1, null, 3] }];
  const batch = ok(await api.POST("/predict/batch", { body: { model, items } }));

  const changed = ok(
    await api.PATCH("/models/{name}", {
      params,
      body: { window: 50, challenger: {}, on_expiry: { label: "ham" } },
    }),
  );
  const stats = ok(await api.GET("/stats/{name}", { params }));

  // These types compile only if the fields are required.
  const numbers: Record<string, number | null> = {
    classes: spec.classes.length,
    maxPending: spec.max_pending,
    probability: answer.probabilities["spam"],
    failed: taught.failed,
    scores: batch.results.flatMap((result) => ("score" in result ? [result.score] : [])).length,
    window: changed.window,
    expiryWeight: changed.on_expiry && changed.on_expiry.weight,
    labels: stats.labels,
    pending: stats.pending,
  };
  return { ...numbers, status: label.status, challenger: changed.challenger?.learner.kind };
}

// Only compiled.
export async function typesOnly(api: ReturnType<typeof createClient<paths>>, model: string) {
  const params = { path: { name: model } };
  const body = { learner: { kind: "salc" }, drift: { kind: "ddm" } } as const;
  const { learner } = ok(await api.PUT("/models/{name}", { params, body }));
  if (learner.kind === "salc") learner.eta satisfies number;

  // @ts-expect-error: a prediction needs a model.
  await api.POST("/predict", { body: { text: "Cheap watches" } });
  // @ts-expect-error: feedback needs a label.
  await api.POST("/feedback", { body: { model, id: 1 } });
  // @ts-expect-error: there is no such learner.
  await api.PUT("/models/{name}", { params, body: { learner: { kind: "oracle" } } });
  const { rebuild } = ok(await api.PATCH("/models/{name}", { params, body: {} }));
  // @ts-expect-error: only some changes start a rebuild.
  rebuild satisfies object | null;
}
