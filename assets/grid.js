// Functions that grid columns refer to by name.
(() => {
  function number(value, digits) {
    if (value === null || value === undefined) return "–";
    const size = Math.abs(value);
    let text = "0";
    if (size >= 1e12 || (size > 0 && size < 1e-4)) {
      text = value.toExponential(digits - 1);
    } else if (size > 0) {
      const decimals = Math.max(0, digits - 1 - Math.floor(Math.log10(size)));
      text = value.toLocaleString("en", {
        minimumFractionDigits: decimals,
        maximumFractionDigits: decimals,
      });
    }
    return text.replaceAll("-", "−");
  }

  window.dashAgGridFunctions = {
    significant: ({ value }) => number(value, 4),
    pValue: ({ value }) => (value !== null && value < 1e-4 ? "< 0.0001" : number(value, 2)),
    relation: ({ value, data }) => data.role ?? value?.toFixed(2).replace("-", "−"),
    recordCell: ({ colDef, data, newValue }, grid) => window.dash_clientside.drafts.recordCell(grid, colDef.field, data.name, newValue),
    levelChoices: ({ data }) => ({ values: data.levels }),
  };
})();
