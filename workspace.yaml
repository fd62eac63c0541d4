load_from:
  - python_module:
      module_name: tokokita_assets.definitions
      location_name: tokokita
