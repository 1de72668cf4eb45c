  # The next settings overrule the reader's guesses, which `geardiag inspect FILE` shows. The model reads new files with them too.
  rename: {{ files.rename | yaml }}  # A name in the files: the name to use
  header: {{ files.header | yaml }}  # The row of the names, or 0 for none
  units: {{ files.units | yaml }}  # A column: its unit
  clock: {{ files.clock | yaml }}  # The column that tells time, or none
  file_rate: {{ files.file_rate | yaml }}  # Hz at which the rows were sampled
  hold: {{ files.hold | yaml }}  # true where rows are logged only on change
  table: {{ files.table | yaml }}  # The worksheet, TDMS or MDF group, or MATLAB struct
  trigger: {{ files.trigger | yaml }}  # Cuts logs into cycles, as in {when: command>0.5, duration: 30, lead: 1}
