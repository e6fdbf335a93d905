// The file drop, which shows the report.
import { $ } from "./scene.js";

export function acceptUploads(largest) {
  async function score(file) {
    if (!file) return;
    $("upload").textContent = `Scoring ${file.name}…`;
    try {
      if (file.size > largest) throw new Error(`The limit is ${largest / 1e6} MB. Use “affectfusion report” for this file.`);
      const response = await fetch(`report?name=${encodeURIComponent(file.name)}&own=${$("own").checked}`, { method: "POST", body: file });
      if (!response.ok) throw new Error((await response.json()).detail);
      const page = await response.text();
      URL.revokeObjectURL($("report-link").href);
      Object.assign($("report-link"), { href: URL.createObjectURL(new Blob([page], { type: "text/html" })), hidden: false });
      Object.assign($("report"), { srcdoc: page, hidden: false }).scrollIntoView();
      $("upload").textContent = `The report on ${file.name} is below.`;
    } catch (error) {
      $("upload").textContent = error.message;
    }
  }
  $("file").onchange = () => score($("file").files[0]);
  // On the whole page, or a near miss would make the browser open the file and end the session.
  document.ondragover = (event) => { event.preventDefault(); $("drop").classList.add("over"); };
  document.ondragleave = () => $("drop").classList.remove("over");
  document.ondrop = (event) => {
    event.preventDefault();
    $("drop").classList.remove("over");
    score(event.dataTransfer.files[0]);
  };
}
