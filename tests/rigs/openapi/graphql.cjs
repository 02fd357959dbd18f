// @ts-check
// Prints each way in which the exchanges in a file depart from GitHub's GraphQL schema.
// A reply is checked by running its query over it: a reply that fits comes out unchanged.

const { createReadStream } = require("node:fs");
const { join } = require("node:path");
const { createInterface } = require("node:readline");
const { isDeepStrictEqual } = require("node:util");
const graphql = require("graphql");

/** @typedef {Record<string, any>} Json */
/** @typedef {{query: string, operationName?: string, variables?: Json}} Request */

const modules = /** @type {string} */ (process.env.NODE_PATH);
const introspection = require(join(modules, "@octokit/graphql-schema/schema.json"));
// GitHub deprecates some fields that their interfaces do not, which the specification forbids.
const schema = graphql.buildClientSchema(introspection, { assumeValid: true });

// GitHub answers with ids beyond 32 bits in fields of type Int, such as a check run's databaseId.
const coerceInt = graphql.GraphQLInt.coerceOutputValue;
graphql.GraphQLInt.coerceOutputValue = (value) => (Number.isSafeInteger(value) ? Number(value) : coerceInt(value));

/** @type {Map<string, {document: graphql.DocumentNode, errors: readonly Error[]}>} */
const documents = new Map();

/** @param {string} query */
function parsed(query) {
  let known = documents.get(query);
  if (!known) {
    const document = graphql.parse(query);
    known = { document, errors: graphql.validate(schema, document) };
    documents.set(query, known);
  }
  return known;
}

/** @type {graphql.GraphQLFieldResolver<Json, unknown>} */
const fieldResolver = (source, _args, _context, info) => source[info.path.key];

/**
 * The keys that a field or fragment asks of a value of this type.
 * @param {{selectionSet?: graphql.SelectionSetNode}} node
 * @param {graphql.GraphQLObjectType} type
 * @param {graphql.GraphQLResolveInfo["fragments"]} fragments
 * @returns {string[]}
 */
function keysOf({ selectionSet }, type, fragments) {
  const names = [type, ...type.getInterfaces()].map(({ name }) => name);
  return (selectionSet?.selections ?? []).flatMap((selection) => {
    if (selection.kind === graphql.Kind.FIELD) return (selection.alias ?? selection.name).value;
    const fragment = selection.kind === graphql.Kind.FRAGMENT_SPREAD ? fragments[selection.name.value] : selection;
    return names.includes(fragment.typeCondition?.name.value ?? type.name) ? keysOf(fragment, type, fragments) : [];
  });
}

/**
 * A reply names a value's type only when asked, so this takes one that would give the same keys.
 * @type {graphql.GraphQLTypeResolver<Json, unknown>}
 */
function typeResolver(value, _context, info, abstract) {
  /** @param {graphql.GraphQLObjectType} type */
  const fits = (type) => {
    const keys = info.fieldNodes.flatMap((field) => keysOf(field, type, info.fragments));
    return isDeepStrictEqual(new Set(keys), new Set(Object.keys(value)));
  };
  return value.__typename ?? schema.getPossibleTypes(abstract).find(fits)?.name;
}

/**
 * @param {{request: Request, reply: Json}} exchange
 * @returns {string[]}
 */
function problems({ request, reply }) {
  const { document, errors } = parsed(request.query);
  if (errors.length > 0) return errors.map((error) => error.message);
  const result = graphql.executeSync({
    schema,
    document,
    operationName: request.operationName,
    variableValues: request.variables,
    rootValue: reply.data ?? {},
    fieldResolver,
    typeResolver,
  });
  // With no data there is only the request to judge, and an error in that has no path.
  const found = (result.errors ?? []).filter((error) => reply.data || !error.path);
  if (found.length > 0 || !reply.data) return found.map((error) => error.message);
  const same = isDeepStrictEqual(JSON.parse(JSON.stringify(result.data)), reply.data);
  return same ? [] : ["the reply differs from what the schema would give"];
}

/** @param {string} file */
async function main(file) {
  for await (const line of createInterface(createReadStream(file))) {
    const exchange = JSON.parse(line);
    for (const problem of problems(exchange)) {
      console.log(`GraphQL ${exchange.request.operationName ?? "query"}: ${problem}`);
    }
  }
}

main(process.argv[2]);
