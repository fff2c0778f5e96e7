# The makings of the built-in `facts` tasks, all model-written.
# In every list, entry 4 of each 5 is for `dev` alone and entry 5 for `test` alone.
requests:
  - Write one sentence about {thing} that mentions its {fields}.
  - I need a single sentence about {thing}, giving its {fields}.
  - Describe {thing} in one sentence. Include its {fields}.
  - Can you write a sentence about {thing} that includes its {fields}?
  - Please give me one sentence about {thing} that states its {fields}.
  - In one sentence, describe {thing} and mention its {fields}.
  - Write a short sentence on {thing} with its {fields} in it.
  - Could you describe {thing} in a sentence, including its {fields}?
  - Draft one sentence describing {thing}. Mention its {fields}.
  - Compose a sentence about {thing}. It should mention its {fields}.
  - Introduce {thing} in a single sentence that gives its {fields}.
  - Make up one sentence about {thing}, and use its {fields}.
  - I would like one sentence on {thing} which covers its {fields}.
  - Put together a one-sentence description of {thing}, with its {fields}.
  - Write a one-line description of {thing} that includes its {fields}.
statements:
  - The {field} is {value}.
  - Its {field} is {value}.
  - "{Field}: {value}."
  - The {field} should be {value}.
  - The {field} will be {value}.
  - For the {field}, use {value}.
  - Also, the {field} is {value}.
  - It has the {field} {value}.
  - Note that its {field} is {value}.
  - As for its {field}, that is {value}.
  - Use {value} as the {field}.
  - The {field} would be {value}.
  - I can tell you that the {field} is {value}.
  - Its {field} happens to be {value}.
  - Oh, and its {field} is {value}.
things:
  a restaurant:
    name: [Copper Kettle, Blue Heron, Olive Branch, Silver Spoon, Hungry Fox, Red Lantern, Old Mill,
           Golden Fork, Salt Cellar, Green Door, Little Anchor, Wild Thyme, Black Swan, Lucky Star, Stone Oven]
    cuisine: [Italian, Thai, Mexican, Greek, Korean, Indian, French, Turkish, Spanish, Vietnamese,
              Japanese, Lebanese, Brazilian, Ethiopian, Moroccan]
    town: &towns [Leeds, Denver, Bristol, Toronto, Glasgow, Dublin, Austin, Perth, Oxford, Seattle, Boston,
                  Cardiff, Auckland, Portland, Brighton, Chicago, Belfast, Calgary, Houston, Adelaide]
    owner: &people [Maria Lopez, Tom Baker, Aisha Khan, Peter Novak, Grace Kim, David Cohen, Nina Patel,
                    Oscar Berg, Laura Rossi, Samuel Okafor, Helen Wu, Jack Murphy, Sofia Silva, Omar Hassan,
                    Emma Fischer, Leo Martin, Anna Sato, Victor Reed, Clara Dunn, Hugo Price]
    opening year: &years [1987, 2004, 1962, 1995, 2011, 1978, 2016, 1953, 2008, 1983, 1999, 1971, 2013, 1968, 1991]
  a hotel:
    name: [Grand Willow, Harbor Lights, Maple Lodge, Royal Crescent, White Sails, Pine Ridge, Amber Court,
           Sunset Palms, Cedar House, Falcon Inn, Ivy Manor, Crystal Bay, Kings Arms, Lakeview Tower, Rose Hall]
    town: *towns
    manager: *people
    main attraction: [rooftop pool, wine cellar, private beach, golf course, tennis court, piano bar, sauna,
                      cinema, bowling alley, library, art gallery, ice rink, tea room, climbing wall, casino]
    opening year: *years
  a novel:
    title: [Winter Harvest, Paper Moons, Silent Orchard, Broken Compass, Glass River, Northern Ashes,
            Last Ferry, Hidden Meadow, Iron Garden, Midnight Letters, Distant Bells, Burning Snow,
            Seven Bridges, Empty Throne, Hollow Crown]
    author: *people
    genre: [thriller, romance, fantasy, horror, comedy, mystery, western, satire, tragedy, science fiction]
    setting: *towns
    publication year: *years
  a dog:
    name: [Biscuit, Luna, Rocky, Pepper, Milo, Daisy, Bruno, Ziggy, Poppy, Scout, Nala, Archie, Maple, Otis, Willow]
    breed: [beagle, poodle, collie, dachshund, greyhound, labrador, boxer, husky, spaniel, terrier, pug,
            dalmatian, corgi, bulldog, chihuahua]
    owner: *people
    home town: *towns
    favorite food: [chicken, carrots, cheese, salmon, sausages, apples, bacon, pumpkin, turkey, bananas,
                    rice, peanut butter, eggs, tuna, blueberries]
  a backpack:
    name: [Trail Mate, City Hopper, Summit Pro, Day Tripper, Road Runner, Sky Walker, Night Owl, Long Haul,
           Quick Step, Storm Rider, Wander Lite, Peak Seeker, Metro Max, Camp Buddy, River Scout]
    color: [red, navy, orange, purple, yellow, green, gray, pink, teal, brown, black, white, beige, maroon, turquoise]
    material: [canvas, leather, nylon, denim, cotton, polyester, hemp, wool, suede, linen]
    price: [$45, $80, $129, $65, $95, $39, $150, $72, $110, $58, $25, $199, $84, $49, $135]
    designer: *people
  a festival:
    name: [Bright Nights, Open Skies, Fire Fair, Big Splash, Lantern Days, Echo Valley, Moon Gathering,
           Free Spirit, Harvest Lights, Sea Breeze, Wild Roots, Star Field, High Tide, Green Wave, Sun Circle]
    theme: [jazz, poetry, chocolate, kites, puppets, opera, photography, robots, ballet, coffee, comics,
            gardening, magic, pottery, astronomy]
    town: *towns
    month: [January, February, April, June, July, August, September, October, November, December]
    organizer: *people
