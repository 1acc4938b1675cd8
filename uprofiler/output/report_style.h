/* What every report starts and ends with. */
#pragma once

/* clang-format off */
static const char report_head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
	"style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
	"<style>\n"
	"body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;\n"
	"  max-width: 62em; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }\n"
	"h1 { font-size: 1.6em } h2 { margin-top: 2em; border-bottom: 1px solid #ccc }\n"
	"img { max-width: 100% }\n"
	"pre { background: #f4f4f4; padding: .7em; white-space: pre-wrap }\n"
	".conclusion { border-left: 4px solid #0072b2; padding: 0 1em; margin: 1em 0 }\n"
	".conclusion p { margin: .2em 0 } .conclusion p:first-child { font-weight: 600 }\n"
	".warning { border-left: 4px solid #e69f00; background: #fff8e8; padding: .4em 1em }\n"
	".note, .dim, .legend { color: #666 } .legend span { white-space: nowrap; margin-right: 1em }\n"
	".detail { position: sticky; bottom: 0; background: #fff; padding: .3em 0; margin: 0 }\n"
	".map { display: grid; grid-template-columns: minmax(6em, 14em) 1fr; gap: .4em 1em }\n"
	".cells { display: flex; flex-wrap: wrap; gap: 1px; align-content: center }\n"
	"i { display: inline-block; width: 13px; height: 13px } u { width: 7px }\n"
	".cells i:hover { outline: 2px solid #000 }\n"
	".s0 { background: #e4e4e4 } .s1 { background: #fee391 } .s2 { background: #fec44f }\n"
	".s3 { background: #fe9929 } .s4 { background: #ec7014 } .s5 { background: #b93c02 }\n"
	".s6 { background: #662506 }\n"
	".scroll { max-height: 24em; overflow: auto } table { border-collapse: collapse; width: 100% }\n"
	"th { position: sticky; top: 0; background: #f4f4f4; white-space: nowrap }\n"
	"th, td { text-align: left; padding: .15em .6em; overflow-wrap: break-word }\n"
	"th button { all: unset; cursor: pointer } th button:focus-visible { outline: 1px solid }\n"
	"th[aria-sort=ascending]::after { content: ' \\25b2' }\n"
	"th[aria-sort=descending]::after { content: ' \\25bc' }\n"
	".n { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }\n"
	"tbody tr:hover { background: #eef5fa }\n"
	"</style>\n";

static const char report_tail[] =
	"<script>\n"
	"for (const heading of document.querySelectorAll('th')) heading.onclick = () => {\n"
	"  const body = heading.closest('table').tBodies[0], number = heading.matches('.n');\n"
	"  const falling = heading.ariaSort ? heading.ariaSort === 'ascending' : number;\n"
	"  const order = (a, b) => number ? a.dataset.value - b.dataset.value :\n"
	"    a.textContent.localeCompare(b.textContent, 'en', { numeric: true });\n"
	"  const cell = row => row.cells[heading.cellIndex];\n"
	"  for (const other of heading.parentNode.cells) other.ariaSort = null;\n"
	"  heading.ariaSort = falling ? 'descending' : 'ascending';\n"
	"  body.append(...[...body.rows].sort((a, b) => (falling ? -1 : 1) * order(cell(a), cell(b))));\n"
	"};\n"
	"for (const map of document.querySelectorAll('.map')) map.onpointerover = ({ target }) => {\n"
	"  if (target.title) map.parentNode.querySelector('.detail').textContent = target.title;\n"
	"};\n"
	"</script>\n";
/* clang-format on */
