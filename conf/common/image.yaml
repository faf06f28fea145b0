# @package _global_
bands: null  # Band names in file order, such as [blue,green,red,nir], where the file doesn't say
pixel_size: null  # Metres a pixel, where the file doesn't say
nodata: auto  # The value of empty pixels. auto finds a flat surround; null trusts the file alone
value_scale: null  # Multiplies the stored numbers, in place of the file's own scale
value_offset: null  # Is then added to them, in place of the file's own offset
