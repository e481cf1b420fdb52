// Starts Swagger UI, whose own view of a reply would round the numbers past 2**53.

import { parseExact, toJson } from "./json.js";

function exactText(content) {
  try {
    return toJson(parseExact(content), "");
  } catch {
    return content;
  }
}

const exactBody = (Original, { React, getComponent }) => (props) => {
  if (!/json/i.test(props.contentType) || typeof props.content !== "string") return React.createElement(Original, props);
  const options = { language: "json", downloadable: true, fileName: "response.json", canCopy: true };
  const code = React.createElement(getComponent("HighlightCode", true), options, exactText(props.content));
  return React.createElement("div", null, React.createElement("h5", null, "Response body"), code);
};

const domNode = document.getElementById("swagger-ui");
SwaggerUIBundle({
  domNode,
  url: domNode.dataset.url,
  deepLinking: true,
  showExtensions: true,
  showCommonExtensions: true,
  tryItOutEnabled: true,
  validatorUrl: null,
  plugins: [() => ({ wrapComponents: { responseBody: exactBody } })],
});
