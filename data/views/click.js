/* A click on anything with a data-node, say, puts that number into the control named node. */
const marked = event.target.closest('[data-node],[data-point]');
for (const [name, value] of Object.entries(marked?.dataset ?? {})) {
  const box = this.closest('.moflow-view,.moflow-stored').querySelector(`.moflow-${name} :is(input,select)`);
  if (box) {
    box.value = value;
    box.dispatchEvent(new Event('change', {bubbles: true}));
  }
}
