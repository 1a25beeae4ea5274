// The screen's words, in the first of the browser's languages that words.json has.
export async function loadWords() {
  const languages = await (await fetch("words.json")).json();
  const wanted = navigator.languages.map((tag) => tag.split("-")[0].toLowerCase());
  const language = wanted.find((each) => each in languages) ?? "en";
  const words = languages[language];
  document.documentElement.lang = language;
  for (const element of document.querySelectorAll("[data-words]")) {
    element.textContent = words[element.dataset.words];
  }
  return words;
}
